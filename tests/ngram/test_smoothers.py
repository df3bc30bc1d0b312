"""Each smoother against its textbook definition."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nextgram as ng
from nextgram.ngram.smoothing import METHODS
from reference import smoothers
from reference.ngrams import BOS, EOS

words = st.sampled_from(["a", "a", "a", "b", "b", "c", "d", "e", "<unk>"])
corpora = st.lists(st.lists(words, min_size=1, max_size=7), min_size=1, max_size=25)
queries = st.lists(st.lists(words | st.just("new"), max_size=7), min_size=1, max_size=4)
thresholds = st.lists(st.integers(0, 3), max_size=4).map(sorted)


def assert_same_probs(lm, expected, texts):
    for text in texts:
        for bos in (True, False):
            tokens = [BOS] * bos + text + [EOS]
            wanted = [expected.prob(tokens[i], tokens[:i]) for i in range(bos, len(tokens))]
            scores = lm.score_tokens(text, bos=bos).log10_probs
            assert 10**scores == pytest.approx(wanted, rel=1e-5, abs=0)
            state = lm.start(bos)
            for token, score in zip(tokens[bos:], scores, strict=True):
                stepped, state = lm.advance(state, token)
                assert stepped == score


@pytest.mark.parametrize("smoothing", METHODS)
@given(corpus=corpora, order=st.integers(1, 4), prune=thresholds, texts=queries)
def test_scores_match_the_definition(smoothing, corpus, order, prune, texts):
    lm = ng.train(corpus, order, smoothing=smoothing, prune=prune[:order])
    expected = smoothers.Model(corpus, order, smoothing, prune[:order])
    assert sorted(lm.vocab) == sorted([BOS, *expected.words])
    assert lm.ngram_counts[1:] == tuple(
        sum(len(gram) == n for gram in expected.kept) for n in range(2, order + 1)
    )
    assert_same_probs(lm, expected, texts + corpus[:3])


@pytest.mark.parametrize("smoothing", METHODS)
def test_real_text_matches_the_definition(smoothing, ptb):
    """Enough text for every discount to be estimated."""
    corpus = [line.split() for line in ptb["valid"][:150]]
    lm = ng.train(corpus, 2, smoothing=smoothing)
    expected = smoothers.Model(corpus, 2, smoothing)
    assert_same_probs(lm, expected, [corpus[0], ptb["valid"][151].split()])


def test_katz_sums_to_one_where_the_shorter_context_leaves_almost_nothing():
    lm = ng.train(["a b"] * 200_000 + ["x a b"], 3, smoothing="katz")
    scores = [lm.score_tokens(["x", "a", word]).log10_probs[2] for word in ["a", "b", "x", "new"]]
    scores.append(lm.score_tokens("x a").log10_probs[2])
    assert math.fsum(10**score for score in scores) == pytest.approx(1, abs=1e-6)
