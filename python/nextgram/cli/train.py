"""`nextgram train`."""

from typing import TYPE_CHECKING

import click

from nextgram.cli.options import corpus_argument, model_output_option, threads_option, token_options

if TYPE_CHECKING:
    from nextgram.text.corpus import Corpus
    from nextgram.text.token_stream import TokenOptions


def _parse_thresholds(_: click.Context, __: click.Parameter, text: str | None) -> list[int]:
    try:
        return [int(count) for count in (text or "").replace(",", " ").split()]
    except ValueError:
        raise click.BadParameter(f"expected counts such as 0,0,1, not {text!r}") from None


@click.command()
@corpus_argument
@click.option("-n", "--order", default=5, show_default=True, help="The longest n-gram, up to 64.")
@click.option(
    "--smoothing",
    default="modified-kneser-ney",
    metavar="NAME",
    help="mle, laplace, witten-bell, absolute, katz, kneser-ney, modified-kneser-ney (the default) "
    "or stupid-backoff.",
)
@click.option(
    "--discount",
    type=float,
    help="What absolute and kneser-ney take off each count.  [default: estimated]",
)
@click.option(
    "--prune",
    metavar="COUNTS",
    callback=_parse_thresholds,
    help="By order, drop n-grams seen at most this often, as in 0,0,1. The last repeats.",
)
@token_options
@model_output_option
@threads_option
def train(
    corpus: "Corpus",
    order: int,
    smoothing: str,
    discount: float | None,
    prune: list[int],
    options: "TokenOptions",
    output: str,
    threads: int | None,
) -> None:
    """Estimate a model from text.

    Each line of FILES, or of standard input, is one sentence.

    \b
    Example:
      nextgram train corpus.txt.gz --order 5 -o model.ngm
    """
    from nextgram.files import open_output
    from nextgram.ngram.smoothing import Smoothing
    from nextgram.ngram.training import estimate
    from nextgram.progress import running
    from nextgram.text.token_stream import Tokenization

    method = Smoothing(smoothing, prune, discount=discount)
    with (
        running(threads) as job,
        open_output(output, inputs=corpus.paths, threads=job.threads) as file,
    ):
        estimate(corpus, order, Tokenization(**options), method, job).write(file, output, job)
