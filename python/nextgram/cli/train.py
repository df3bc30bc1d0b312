"""`nextgram train`."""

from typing import TYPE_CHECKING

import click

from nextgram.cli.options import corpus_argument, model_output_option, threads_option

if TYPE_CHECKING:
    from nextgram.text.corpus import Corpus


@click.command()
@corpus_argument
@click.option("-n", "--order", default=5, show_default=True, help="The longest n-gram, up to 64.")
@model_output_option
@threads_option
def train(corpus: "Corpus", order: int, output: str, threads: int | None) -> None:
    """Estimate a model from text.

    Each line of FILES, or of standard input, is one sentence.

    \b
    Example:
      nextgram train corpus.txt.gz --order 5 -o model.ngm
    """
    from nextgram.files import open_output
    from nextgram.ngram.training import estimate
    from nextgram.progress import running

    with (
        running(threads) as job,
        open_output(output, inputs=corpus.paths, threads=job.threads) as file,
    ):
        estimate(corpus, order, job).write(file, output, job)
