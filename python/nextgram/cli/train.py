"""`nextgram train`."""

from typing import TYPE_CHECKING

import click

from nextgram.cli.options import corpus_argument, model_output_option, threads_option, token_options

if TYPE_CHECKING:
    from nextgram.text.corpus import Corpus
    from nextgram.text.token_stream import TokenOptions


@click.command()
@corpus_argument
@click.option("-n", "--order", default=5, show_default=True, help="The longest n-gram, up to 64.")
@token_options
@model_output_option
@threads_option
def train(
    corpus: "Corpus", order: int, options: "TokenOptions", output: str, threads: int | None
) -> None:
    """Estimate a model from text.

    Each line of FILES, or of standard input, is one sentence.

    \b
    Example:
      nextgram train corpus.txt.gz --order 5 -o model.ngm
    """
    from nextgram.files import open_output
    from nextgram.ngram.training import estimate
    from nextgram.progress import running
    from nextgram.text.token_stream import Tokenization

    with (
        running(threads) as job,
        open_output(output, inputs=corpus.paths, threads=job.threads) as file,
    ):
        estimate(corpus, order, Tokenization(**options), job).write(file, output, job)
