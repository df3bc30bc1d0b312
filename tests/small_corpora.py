"""Random corpora over a few words, and checks that any model of one must pass."""

import pytest
from hypothesis import strategies as st

words = st.sampled_from(["a", "a", "a", "b", "b", "c", "d", "e", "<unk>"])
corpora = st.lists(st.lists(words, min_size=1, max_size=7), min_size=1, max_size=25)
queries = st.lists(st.lists(words | st.just("new"), max_size=7), min_size=1, max_size=4)
thresholds = st.lists(st.integers(0, 3), max_size=4).map(sorted)


def assert_sums_to_one(lm, contexts):
    for bos in (True, False):
        assert lm.next_probs_batch(contexts, bos).sum(axis=1) == pytest.approx(1, abs=2e-6)


def saved_bytes(thing, path):
    thing.save(path)
    return path.read_bytes()
