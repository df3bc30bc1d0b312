"""Probes a model on every task, and prints the tables.

    python -m benchmarks.probe_tables MODEL FOLDER --layer N [RUN ...]

FOLDER holds a treebank as *train.conllu*, *test.conllu*, *train.ptb* and *test.ptb*. The figures in
the docs are from GUM, which has all that the tasks need: Entity annotations, and a genre.
"""

import argparse
import time

from examples.topic_probe import genre_records

import nextgram as ng

RUNS = ["pos", "mlp", "constituency", "labels", "coreference", "numeracy", "topic"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("folder")
    parser.add_argument("runs", nargs="*", default=RUNS)
    parser.add_argument("--layer", type=int, required=True, help="pos alone uses every layer")
    parser.add_argument("--max-words", type=int, default=10_000)
    parser.add_argument("--lowercase", action="store_true", help="for a model of lower-case words")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_intermixed_args()

    net = ng.load(arguments.model)
    if arguments.lowercase:
        net = ng.neural.NeuralModel(net.network, net.vocab, ng.Tokenizer(lowercase=True))
    conllu, trees = (
        [f"{arguments.folder}/*{side}.{kind}*" for side in ("train", "test")]
        for kind in ("conllu", "ptb")
    )
    common = {name: getattr(arguments, name) for name in ("layer", "max_words", "threads")}
    runs = {
        "pos": ("pos", conllu, {"layer": "all"}),
        "mlp": ("pos", conllu, {"classifier": "mlp"}),
        "constituency": ("constituency", trees, {}),
        "labels": ("labels", trees, {}),
        "coreference": ("coreference", conllu, {}),
        "numeracy": ("numeracy", [], {}),
        "topic": ("sentences", map(genre_records, conllu), {"fine_tune": True}),
    }
    for name in arguments.runs:
        task, data, options = runs[name]
        started = time.process_time()
        print(ng.probe(net, task, *data, **common | options))
        print(f"{time.process_time() - started:.0f} CPU seconds\n", flush=True)


if __name__ == "__main__":
    main()
