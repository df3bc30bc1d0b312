"""Where counts come from: a corpus, or files that are told by their content."""

from collections.abc import Iterable
from typing import TypeAlias

from nextgram import _core
from nextgram.errors import InputError, warn
from nextgram.files import Decompressed, StrPath, format_suffix, input_name, naming_file, open_raw
from nextgram.ngram.counts import (
    DEFAULT_ORDER,
    Counts,
    count_corpus,
    is_ngc,
    merge_counts,
    read_ngc,
)
from nextgram.progress import Job, running
from nextgram.text.corpus import Corpus, CorpusLike, as_corpus, paths_of
from nextgram.text.token_stream import Tokenization, TokenOptions
from nextgram.text.tokenizer import Tokenizer, TokenizerLike, given_tokenizer

Source: TypeAlias = "CorpusLike | Counts"


def load_counts(
    paths: StrPath | Iterable[StrPath],
    *,
    tokenizer: TokenizerLike = None,
    lowercase: bool = False,
    normalize: str | None = None,
    threads: int | None = None,
) -> Counts:
    """Read and sum files of counts: .ngc, or the `words TAB count` text of SRILM and Web 1T.

    Args:
        paths: Files, folders or glob patterns, plain or compressed.
        tokenizer, lowercase, normalize: How the counted text was split, which text files do not
            record. Models that are trained from them will split text the same way.
    """
    given = given_tokenizer(tokenizer, lowercase, normalize)
    with running(threads) as job:
        return read_counts(Corpus(paths).paths, given, job)


def counts_of(source: Source, order: int | None, options: TokenOptions, job: Job) -> Counts:
    """The counts to train on, up to `order`. Files named .ngc or .counts are read as counts."""
    if not isinstance(source, Counts):
        source = as_corpus(source)
        if not holds_counts(source):
            order = DEFAULT_ORDER if order is None else order
            return count_corpus(source, order, Tokenization(**options), job)
    if options:
        raise InputError(f"{', '.join(options)} must be given when the text is counted, not after")
    counts = source if isinstance(source, Counts) else read_counts(paths_of(source), None, job)
    return counts._for_training(order, job)


def holds_counts(corpus: CorpusLike) -> bool:
    return any(is_ngc(path) or format_suffix(path) == ".counts" for path in paths_of(corpus))


def read_counts(paths: list[str], tokenizer: Tokenizer | None, job: Job) -> Counts:
    if not paths:
        raise InputError("there are no files of counts to read")
    parts, lines = [], _core.CountTextReader()
    for path in paths:
        name = input_name(path)
        with open_raw(path) as raw, naming_file(name):
            file = Decompressed(raw, name)
            readinto = file.reporting_reader(job.progress)
            if not file.starts_with(_core.MAGIC):
                lines.read(readinto, job)
                continue
            parts.append(read_ngc(readinto, job))
        if tokenizer not in (None, parts[-1].tokenizer):
            raise InputError(f"{name} was counted with {parts[-1].tokenizer}, not {tokenizer}")
    if len(parts) < len(paths):
        table = lines.finish(job)
        _warn_of_oddities(table, lines.crossing_lines)
        parts.append(Counts(table, tokenizer or Tokenizer(), is_whole=False))
    return merge_counts(parts, job)


def _warn_of_oddities(table: _core.CountTable, crossing_lines: int) -> None:
    if crossing_lines:
        warn(
            f"{crossing_lines:,} n-grams were left out, as they have <s> after their start or "
            "</s> before their end"
        )
    for token in table.vocab:
        try:
            token.encode()
        except UnicodeEncodeError:
            return warn(
                f"the counts hold tokens that are not UTF-8, such as {token!r}, which no text "
                "will match; if the file has another encoding, convert it with iconv"
            )
