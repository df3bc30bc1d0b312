"""A mix of back-off models as one model."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nextgram as ng
from reference.ngrams import raw_counts
from small_corpora import assert_sums_to_one, corpora, queries

smoothings = st.sampled_from(["mle", "witten-bell", "katz", "modified-kneser-ney"])
members = st.lists(st.tuples(corpora, st.integers(1, 4), smoothings), min_size=1, max_size=3)


@given(members=members, texts=queries)
def test_it_is_exact_on_stored_ngrams_and_sums_to_one(members, texts):
    models = [ng.train(corpus, order, smoothing=name) for corpus, order, name in members]
    mixed = ng.mix(models, [3, 1, 2][: len(models)])
    merged = mixed.merge()
    stored = {("<unk>",)}.union(*(raw_counts(corpus, order) for corpus, order, _ in members))
    assert sum(merged.ngram_counts) == len(stored)
    assert list(merged.vocab) == list(mixed.vocab)
    for *context, word in stored:
        assert merged.prob(word, context, bos=False) == mixed.prob(word, context, bos=False)
    assert_sums_to_one(merged, texts + [list(gram[:-1]) for gram in stored])


def test_real_models_merge_closely_and_save(lm, ptb, tmp_path):
    other = ng.train(ptb["train"][:3000], 4)
    mixed = ng.mix([ng.mix([lm]), other], tune_on=ptb["test"][:500])
    merged = mixed.merge(threads=1)
    assert pickle.dumps(mixed.merge(threads=3)) == pickle.dumps(merged)
    perplexity = merged.evaluate(ptb["test"]).perplexity
    assert perplexity == pytest.approx(mixed.evaluate(ptb["test"]).perplexity, rel=0.03)
    merged.save(tmp_path / "merged.arpa")
    assert ng.load(tmp_path / "merged.arpa").evaluate(ptb["test"]).perplexity == perplexity


def test_only_back_off_models_merge(lm):
    with pytest.raises(ng.InputError, match="a laplace model cannot be merged"):
        ng.mix([lm, ng.train(["a b"], 2, smoothing="laplace")]).merge()
