"""Shannon's experiment (1948): text grows more like English with each letter of context.

Character models of order 1 to 5 each continue one prompt, beside their bits per character on
held-out text. Any text file will do, plain or compressed:

    python examples/shannon.py novel.txt
"""

import math

import click

import nextgram as ng


def continuation(lm: ng.LanguageModel, prompt: str, length: int, seed: int) -> str:
    """`length` characters. When a paragraph ends, the next begins after a pilcrow."""
    text = lm.generate(prompt, max_tokens=length, seed=seed)
    while len(text) < length:
        text += "¶" + lm.generate(max_tokens=length, seed=seed + len(text) + 1)
    return text[:length]


@click.command(help=__doc__)
@click.argument("path")
@click.option("--prompt", default="it is a truth universally ac", show_default=True)
@click.option("--length", default=60, show_default=True, help="How many characters to draw.")
@click.option("--seed", default=0, show_default=True)
@click.option("--encoding", default="utf-8", show_default=True)
def main(path: str, prompt: str, length: int, seed: int, encoding: str) -> None:
    try:
        corpus = ng.Corpus(path, unit="paragraph", encoding=encoding)
        train, held_out = ng.split(corpus, held_out=0.1, seed=seed)
        click.echo(f"order  bits/char  {prompt}...")
        for order in range(1, 6):
            lm = ng.train(train, order, smoothing="witten-bell", tokenizer="char", lowercase=True)
            bits = math.log2(lm.evaluate(held_out).perplexity)
            click.echo(f"{order:5}  {bits:9.2f}  {continuation(lm, prompt, length, seed)}")
    except ng.NextgramError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
