"""How much memory each kind of work takes when it is done all at once, in bytes."""

from collections.abc import Sequence

# For each n-gram, with its table.
PER_COUNT = 12
PER_QUANTISED = 24
PER_KENLM_ENTRY = 32
PER_PRUNED = 48
PER_MERGED = 64

# A word's spelling and hash slots, and its entries in the arrays of 1-grams.
_PER_WORD = 150


def to_sort(tokens: int, vocabulary: int) -> int:
    """A token has an id and a rank, and sort keys while its first word's turn lasts."""
    return 41 * tokens + vocabulary


def most_ngrams(room: int, tokens: int, words: int, per_ngram: int) -> int:
    """How many can be counted in `room`, and then take `per_ngram` each."""
    room -= _PER_WORD * words
    return max(min((room - 9 * tokens) // PER_COUNT, room // per_ngram), 0)


def per_estimate(prunes: bool) -> int:
    """Counts, estimates and two orders' links. Pruning copies what it keeps."""
    return 44 if prunes else 28


def of_table(sizes: Sequence[int], per_ngram: int = 16) -> int:
    return per_ngram * sum(sizes) + _PER_WORD * sizes[0]


def of_image(sizes: Sequence[int]) -> int:
    """A hashed trie's bytes, and the largest subtree's again while it is laid out."""
    return 24 * sum(sizes) + 64 * sizes[0]


def to_read_arpa(sizes: Sequence[int]) -> int:
    """The rows of ids and values, their ranks, and the table."""
    return of_table(sizes) + sum((4 * n + 17) * size for n, size in enumerate(sizes, 1))


def to_read_counts(rows: Sequence[int]) -> int:
    """The rows twice, their ranks, and a table that may have all of their prefixes."""
    return sum((24 * n + 21) * size for n, size in enumerate(rows, 1))
