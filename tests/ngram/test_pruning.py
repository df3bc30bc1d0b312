"""Pruning by counts and by relative entropy."""

import math
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nextgram as ng
from reference import backoff, entropy, kneser_ney
from small_corpora import assert_sums_to_one, corpora, queries, saved_bytes, thresholds

BACKING_OFF = ["witten-bell", "absolute", "katz", "kneser-ney", "modified-kneser-ney"]


def table_of(lm, folder):
    return backoff.read_arpa(saved_bytes(lm, folder / "model.arpa").decode())


def assert_closed(table):
    assert all({gram[:-1], gram[1:]} <= table.keys() for gram in table if len(gram) > 1)


@given(corpus=corpora, prune=thresholds)
def test_count_pruning_matches_the_reference(corpus, prune, tmp_path):
    table = table_of(ng.train(corpus, 4, prune=prune), tmp_path)
    expected = kneser_ney.estimate(corpus, 4, prune)
    assert table.keys() == expected.keys()
    assert all(table[gram] == pytest.approx(expected[gram], abs=1e-5) for gram in table)
    assert_closed(table)


@pytest.mark.parametrize(
    ("prune", "sizes", "perplexity"),
    [
        ([0, 0, 1], (10002, 264990, 81305, 43110), 148.67638),
        ([7, 7, 9], (7827, 15545, 5626, 2436), 240.24096),
    ],
)
def test_count_pruning_gives_the_figures_of_lmplz(prune, sizes, perplexity, ptb):
    """From KenLM 0.3.0's `lmplz -o 4 --prune` and `query`.

    lmplz estimates its 1-gram discounts with one word's raw count, which accounts for the margin.
    """
    lm = ng.train(ptb["train"], 4, prune=prune)
    assert lm.ngram_counts == sizes
    assert lm.evaluate(ptb["test"]).perplexity == pytest.approx(perplexity, rel=2e-5)


@given(
    corpus=corpora,
    smoothing=st.sampled_from(BACKING_OFF),
    threshold=st.sampled_from([1e-5, 1e-4, 1e-3, 1e-2, 1]),
)
def test_entropy_pruning_drops_what_the_definition_says(corpus, smoothing, threshold, tmp_path):
    lm = ng.train(corpus, 4, smoothing=smoothing)
    whole, pruned = table_of(lm, tmp_path), table_of(lm.prune(threshold), tmp_path)
    for gram, worth in entropy.worths(whole).items():
        if worth != pytest.approx(threshold, rel=1e-3):
            assert (gram in pruned) == (worth > threshold)
    assert all(pruned[gram][0] == whole[gram][0] for gram in pruned)
    assert_closed(pruned)


@given(
    corpus=corpora,
    smoothing=st.sampled_from([*BACKING_OFF, "mle"]),
    share=st.floats(0, 1),
    texts=queries,
)
def test_pruning_to_a_size_is_exact_and_sums_to_one(corpus, smoothing, share, texts):
    lm = ng.train(corpus, 4, smoothing=smoothing)
    size = len(lm.vocab) + int(share * sum(lm.ngram_counts[1:]))
    pruned = lm.prune(max_ngrams=size)
    assert sum(pruned.ngram_counts) == size
    assert (list(pruned.vocab), pruned.smoothing) == (list(lm.vocab), smoothing)
    assert_sums_to_one(pruned, texts + [text[:n] for text in corpus for n in range(4)])


@pytest.mark.parametrize("smoothing", ["katz", "modified-kneser-ney"])
def test_pruned_characters_sum_to_one(smoothing, ptb):
    """Their contexts leave the least to back off to."""
    lm = ng.train(ptb["valid"], 7, tokenizer="char", smoothing=smoothing).prune(1e-6)
    assert_sums_to_one(lm, [line[:n] for line in ptb["test"][:100] for n in range(40)])
    assert math.isfinite(lm.score("qzqz é"))


def test_a_smaller_model_is_a_little_worse(lm, ptb):
    models = [lm, *(lm.prune(threshold) for threshold in (1e-6, 1e-5, 1e-4))]
    sizes = [model.nbytes for model in models]
    perplexities = [model.evaluate(ptb["test"]).perplexity for model in models]
    assert sizes == sorted(set(sizes), reverse=True)
    assert perplexities == sorted(set(perplexities))


def test_nothing_to_prune_changes_nothing(lm):
    for same in (lm.prune(0), lm.prune(max_ngrams=10**30), lm.prune(max_bytes=lm.nbytes)):
        assert pickle.dumps(same) == pickle.dumps(lm)


def test_pruning_to_a_file_size(lm, tmp_path):
    limit = lm.nbytes // 2
    one, many = (lm.prune(max_bytes=limit, threads=threads) for threads in (1, 3))
    assert 0.95 * limit < len(saved_bytes(one, tmp_path / "small.ngm")) <= limit
    assert pickle.dumps(one) == pickle.dumps(many)
    assert 0.95 * 2**20 < lm.prune(max_bytes="1M").nbytes <= 2**20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "say how far"),
        ({"threshold": -1}, "threshold must be"),
        ({"threshold": math.nan}, "threshold must be"),
        ({"threshold": [0, 0, 1]}, "must be a number"),
        ({"max_ngrams": 10}, "every word stays"),
        ({"max_bytes": 1000}, "every word stays"),
    ],
)
def test_impossible_limits_are_refused(lm, options, message):
    with pytest.raises(ng.NextgramError, match=message):
        lm.prune(**options)


@pytest.mark.parametrize("smoothing", ["laplace", "stupid-backoff"])
def test_entropy_pruning_needs_back_off_weights(smoothing):
    with pytest.raises(ng.InputError, match="train it with prune="):
        ng.train(["a b"], 2, smoothing=smoothing).prune(1e-7)
