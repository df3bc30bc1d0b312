"""The tokens that a tokenizer lists itself, which keep its ids in an index."""

from collections.abc import Iterable, Sequence

from nextgram import _core


def usual_separator(pieces: Sequence[str]) -> int:
    """The largest value of the unsigned type that holds the ids, as other indexes have it."""
    return 0xFFFF if len(pieces) <= 0xFFFF else 0xFFFF_FFFF


def lexicon_of(tokens: Sequence[str], ids: Iterable[int], separator: int) -> _core.Lexicon:
    vocab = _core.Vocabulary(tokens)
    id_of = dict(zip(tokens, ids, strict=True))
    return _core.Lexicon(vocab, [id_of.get(token, -1) for token in vocab], separator)
