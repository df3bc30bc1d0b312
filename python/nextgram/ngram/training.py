"""From text to a model."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from nextgram import _core
from nextgram.errors import check_integer
from nextgram.files import StrPath, checked_path, compression_of, open_output
from nextgram.ngram.draft import Draft, is_arpa
from nextgram.ngram.model import NgramModel, map_model
from nextgram.ngram.smoothing import DEFAULT_SMOOTHING, Smoothing
from nextgram.progress import Job, running
from nextgram.text.corpus import CorpusLike, paths_of
from nextgram.text.token_stream import Tokenization, TokenOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


def train(
    corpus: CorpusLike,
    order: int = 5,
    *,
    smoothing: str = DEFAULT_SMOOTHING,
    discount: float | None = None,
    prune: Iterable[int] | None = None,
    output: StrPath | None = None,
    threads: int | None = None,
    **options: "Unpack[TokenOptions]",
) -> NgramModel:
    """Estimate an n-gram model: by default, the one that KenLM's lmplz gives.

    Args:
        corpus: A path, an iterable of texts or a `Corpus`.
        order: The longest n-gram, from 1 to 64.
        smoothing: "mle", "laplace", "witten-bell", "absolute", "katz", "kneser-ney",
            "modified-kneser-ney" or "stupid-backoff".
        discount: What "absolute" and "kneser-ney" take off each count. By default, it is
            estimated for each order.
        prune: For each order from 1 up, leave out the n-grams seen at most this often, as in
            `[0, 0, 1]`. The last threshold repeats.
        output: A file to write, as `save` would. A .ngm file is streamed and comes back mapped,
            which takes less memory than training and then saving.
        threads: How many to use; by default, one per core. The result is the same for any number.
        **options: `tokenizer`, `lowercase` and `normalize`, as for `Tokenizer`; and `min_count`,
            `max_vocab` or a fixed `vocab`, which turn the other tokens into `<unk>`.
    """
    method = Smoothing(smoothing, prune, discount=discount)
    tokenization = Tokenization(**options)
    with running(threads) as job:
        if output is None:
            return NgramModel(estimate(corpus, order, tokenization, method, job).build(job))
        path = checked_path(output)
        with open_output(path, inputs=paths_of(corpus), threads=job.threads) as file:
            draft = estimate(corpus, order, tokenization, method, job)
            draft.write(file, path, job)
        if is_arpa(path) or compression_of(path) or not os.path.isfile(path):
            return NgramModel(draft.build(job))
        return map_model(path)


def estimate(
    corpus: CorpusLike, order: int, tokenization: Tokenization, smoothing: Smoothing, job: Job
) -> Draft:
    order = check_integer("order", order, 1, _core.MAX_ORDER)
    smoothing.check_order(order)
    counts = _core.count(tokenization.read(corpus, job), order, job)
    return Draft(smoothing.estimate(counts, job), tokenization.tokenizer, smoothing.name)
