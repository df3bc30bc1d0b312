"""Checks that both sides of a row computed the same numbers."""

from pathlib import Path

import numpy as np
import numpy.typing as npt
import polars as pl

TOLERANCE = 1e-4


def assert_same_scores(ours: npt.ArrayLike, theirs: npt.ArrayLike) -> None:
    """Compare log10 scores. The relative margin is for KenLM, which sums a text in float32."""
    np.testing.assert_allclose(
        np.asarray(ours), np.asarray(theirs), rtol=5e-5, atol=TOLERANCE, equal_nan=False
    )


def assert_same_arpa(ours: Path, theirs: Path) -> None:
    """Check that two ARPA files list the same n-grams, in any sequence, with the same values."""
    our_entries, their_entries = _entries(ours), _entries(theirs)
    assert our_entries["ngram"].equals(their_entries["ngram"]), "The n-grams differ"
    for column in ("prob", "backoff"):
        gap = np.abs(our_entries[column].to_numpy() - their_entries[column].to_numpy()).max()
        assert gap <= TOLERANCE, f"A {column} differs by {gap}"


def _entries(arpa: Path) -> pl.DataFrame:
    """A file's entries, sorted by a 64-bit hash that stands in for the words to save memory."""
    fields = pl.col("line").str.split_exact("\t", 2).struct.rename_fields(["p", "words", "b"])
    return (
        pl.scan_lines(arpa, name="line")
        .select(fields.struct.unnest())
        .drop_nulls("words")
        .select(
            ngram=pl.col("words").hash(),
            prob=pl.col("p").cast(pl.Float32),
            backoff=pl.col("b").cast(pl.Float32).fill_null(0),
        )
        .collect(engine="streaming")
        .sort("ngram")
    )
