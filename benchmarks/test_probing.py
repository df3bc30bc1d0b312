"""Probes against `transformers` and scikit-learn, on two threads.

NEXTGRAM_BENCH_TREEBANK may name a folder with *train.conllu* and *test.conllu*.
"""

import os
from importlib import import_module

import numpy as np
import pytest

import nextgram as ng
from nextgram.analysis.dependencies import read_conllu

from . import corpora
from .table import Faster
from .test_neural import SENTENCES, THREADS, torch_python, torch_side  # noqa: F401

BERT, LAYER = "google-bert/bert-base-uncased", 6
WORDS = {"train": 6000, "test": 3000}
TAGS = 17


def tagged_sentences(side):
    """Without a treebank, a word's last letter stands in for its tag."""
    if folder := os.environ.get("NEXTGRAM_BENCH_TREEBANK"):
        return ((each.words, each.tags) for each in read_conllu(f"{folder}/*{side}.conllu*"))
    lines = getattr(corpora.prepare("ptb"), side).read_text(encoding="utf-8").splitlines()
    return (
        (words, [f"T{ord(word[-1]) % TAGS}" for word in words]) for words in map(str.split, lines)
    )


@pytest.fixture(scope="module")
def treebank(workspace):
    """The first sentences of each side, without repeats."""
    seen, paths = set(), []
    for side, room in WORDS.items():
        paths.append(str(workspace / f"{side}.conllu"))
        with open(paths[-1], "w", encoding="utf-8") as file:
            for words, tags in tagged_sentences(side):
                if room > 0 and (key := "".join(words).casefold()) not in seen:
                    seen.add(key)
                    room -= len(words)
                    for i, (word, tag) in enumerate(zip(words, tags, strict=True), 1):
                        print(i, word, "_", tag, *"______", sep="\t", file=file)
                    print(file=file)
    return paths


def test_pos_probe(compare, torch_side, treebank):  # noqa: F811
    net = ng.neural.from_pretrained(BERT)
    torch_side("load_encoder", BERT)
    import_module("nextgram.analysis.probing.scoring")  # neither side is timed on its imports
    ours, theirs = compare(
        "a part-of-speech probe on BERT, with its controls",
        "`transformers`, scikit-learn",
        Faster(1),
        ours=lambda: ng.probe(net, "pos", *treebank, layer=LAYER, threads=THREADS),
        peer=lambda: torch_side("pos_probe", BERT, *treebank, LAYER),
        rounds=1,
    )
    for name in "accuracy", "majority_accuracy", "identity_accuracy":
        assert getattr(ours, name) == pytest.approx(theirs[name], abs=0.005)
    for name in "control_accuracy", "random_accuracy":  # each side draws its own
        assert getattr(ours, name) == pytest.approx(theirs[name], abs=0.1)


@pytest.mark.parametrize("name", ["openai-community/gpt2", BERT])
def test_states_and_attention_agree(torch_side, name):  # noqa: F811
    net = ng.neural.from_pretrained(name)
    for text in SENTENCES:
        states, attention = torch_side("states_and_attention", name, text)
        np.testing.assert_allclose(net.hidden_states(text, pool=None), states, rtol=0, atol=1e-3)
        np.testing.assert_allclose(net.attention(text), attention, rtol=0, atol=1e-3)
