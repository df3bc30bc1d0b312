"""Each smoother against its textbook definition."""

import math
import pickle
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nextgram as ng
from nextgram.ngram.smoothing import METHODS
from reference import smoothers
from reference.ngrams import BOS, EOS
from small_corpora import assert_sums_to_one, corpora, queries, thresholds

OPTIONS = [
    ("laplace", {"k": 0.01}),
    ("absolute", {"discount": 0.75}),
    ("kneser-ney", {"discount": 1}),
    ("stupid-backoff", {"alpha": 0.1}),
    ("stupid-backoff", {"alpha": 1}),
]
NORMALISED = [name for name in METHODS if name != "stupid-backoff"]
TINY = ["the cat sat", "the dog sat", "a cat ran", "the cat ran away"]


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


@pytest.mark.parametrize(("smoothing", "options"), OPTIONS)
@given(corpus=corpora, texts=queries)
def test_options_match_the_definition(smoothing, options, corpus, texts):
    lm = ng.train(corpus, 3, smoothing=smoothing, **options)
    assert_same_probs(lm, smoothers.Model(corpus, 3, smoothing, **options), texts)


@pytest.mark.parametrize("smoothing", METHODS)
@given(corpus=corpora, order=st.integers(1, 4), prune=thresholds, texts=queries, bos=st.booleans())
def test_prediction_agrees_with_scoring(smoothing, corpus, order, prune, texts, bos):
    lm = ng.train(corpus, order, smoothing=smoothing, prune=prune[:order])
    for context in [*texts, corpus[0][:2]]:
        probs = lm.next_probs(context, bos=bos)
        scored = [
            0
            if word == BOS
            else 10 ** lm.score_tokens([*context, word], bos, False).log10_probs[-1]
            for word in lm.vocab
        ]
        assert probs == pytest.approx(scored, rel=1e-9, abs=0)
        best = sorted((i for i, p in enumerate(probs) if p > 0), key=lambda i: -probs[i])[:3]
        assert [word for word, _ in lm.predict(context, 3, bos)] == [lm.vocab[i] for i in best]
        if lm.normalized:
            assert probs.sum() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("smoothing", METHODS)
@pytest.mark.parametrize("context", ["the cat", "cat the", "away"])
@pytest.mark.parametrize("temperature", [1, 0.7])
def test_samples_follow_next_probs(smoothing, context, temperature):
    lm = ng.train(TINY, 3, smoothing=smoothing)
    weights = lm.next_probs(context) ** (1 / temperature)
    weights[0] = 0
    texts = lm.generate_batch([context] * 4000, max_tokens=1, temperature=temperature, seed=1)
    drawn = Counter(text.strip() or EOS for text in texts)
    shares = [drawn[word] / len(texts) for word in lm.vocab]
    assert shares == pytest.approx(weights / weights.sum(), abs=0.03)


def test_katz_sums_to_one_where_the_shorter_context_leaves_almost_nothing():
    lm = ng.train(["a b"] * 200_000 + ["x a b"], 3, smoothing="katz")
    assert math.fsum(lm.next_probs("x a")) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("smoothing", NORMALISED)
@pytest.mark.parametrize(
    "options", [{}, {"vocab": ["the", "cat", "unseen"]}, {"tokenizer": "char"}]
)
def test_tiny_corpora_give_finite_normalised_models(smoothing, options):
    for corpus in (TINY, TINY * 10, ["the"]):
        lm = ng.train(corpus, 6, smoothing=smoothing, **options)
        assert_sums_to_one(lm, ["", "the", "the cat", "cat cat the new"])
        assert math.isfinite(lm.score("cat cat the new")) == (smoothing != "mle")


def test_laplace_by_hand():
    """Seven words, with <unk> and </s>, make V = 9. There are 17 tokens."""
    lm = ng.train(TINY, 3, smoothing="laplace")
    assert lm.prob("sat", "the cat") == pytest.approx((1 + 1) / (2 + 9))
    assert lm.prob("dog", "the cat") == pytest.approx(1 / (2 + 9))
    assert lm.prob("sat", "dog cat") == pytest.approx(1 / 9)
    assert lm.prob("ran", "cat") == pytest.approx(1 / 9)
    assert lm.prob("ran", "cat", bos=False) == pytest.approx((2 + 1) / (3 + 9))
    assert lm.prob("cat", bos=False) == pytest.approx((3 + 1) / (17 + 9))


def test_mle_uses_the_longest_context_that_was_seen():
    lm = ng.train(TINY, 3, smoothing="mle")
    assert lm.prob("ran", "the cat") == pytest.approx(1 / 2)
    assert lm.prob("ran", "dog cat") == pytest.approx(2 / 3)
    assert lm.score("the cat dog") == -math.inf


@pytest.mark.parametrize("smoothing", ["laplace", "stupid-backoff"])
def test_a_long_text_scores_as_it_does_word_by_word(smoothing, ptb, vector_variant):
    lm = ng.train(ptb["valid"], 4, smoothing=smoothing)
    tokens = " ".join(ptb["test"][:40] + ptb["valid"][:40]).split()
    state, stepped = lm.start(), []
    for token in tokens:
        score, state = lm.advance(state, token)
        stepped.append(score)
    assert lm.score_tokens(tokens, eos=False).log10_probs.tolist() == stepped


@pytest.mark.parametrize("smoothing", METHODS)
def test_a_model_keeps_its_smoothing_whatever_the_threads(smoothing, ptb, tmp_path):
    lm = ng.train(ptb["valid"], 3, smoothing=smoothing, prune=[0, 0, 1], threads=1)
    lm.save(tmp_path / "one.ngm")
    many = tmp_path / "many.ngm"
    ng.train(ptb["valid"], 3, smoothing=smoothing, prune=[0, 0, 1], threads=3, output=many)
    assert many.read_bytes() == (tmp_path / "one.ngm").read_bytes()
    for copy in (ng.load(many), pickle.loads(pickle.dumps(lm))):
        assert (copy.smoothing, copy.normalized) == (smoothing, smoothing != "stupid-backoff")
        assert copy.score_batch(ptb["test"]).tolist() == lm.score_batch(ptb["test"]).tolist()


@pytest.mark.parametrize("smoothing", METHODS)
def test_arpa_is_exact_or_refused(smoothing, tmp_path):
    lm, path = ng.train(TINY, 3, smoothing=smoothing), tmp_path / "model.arpa"
    if smoothing in ("mle", "laplace", "stupid-backoff"):
        with pytest.raises(ng.InputError, match="cannot be written as ARPA"):
            lm.save(path)
        with pytest.raises(ng.InputError, match="cannot be written as ARPA"):
            ng.train(tmp_path / "never read.txt", smoothing=smoothing, output=path)
        assert list(tmp_path.iterdir()) == []
    else:
        lm.save(path)
        assert ng.load(path).score("the dog ran new") == lm.score("the dog ran new")


@pytest.mark.parametrize("smoothing", METHODS)
def test_quantising_keeps_the_smoother(smoothing, ptb, tmp_path):
    lm = ng.train(ptb["valid"], 3, smoothing=smoothing)
    lm.save(tmp_path / "small.ngm", quantize=12)
    small = ng.load(tmp_path / "small.ngm")
    for text in ptb["test"][:50] + ptb["valid"][:50]:
        expected = lm.score_tokens(text).log10_probs
        assert small.score_tokens(text).log10_probs == pytest.approx(expected, abs=0.02)
    assert small.next_probs("of the") == pytest.approx(lm.next_probs("of the"), rel=0.05)


def test_stupid_backoff_says_that_it_is_not_normalised():
    lm = ng.train(TINY, 3, smoothing="stupid-backoff")
    with pytest.warns(ng.NextgramWarning, match="not normalised"):
        lm.perplexity("the cat")
    with pytest.warns(ng.NextgramWarning, match="not normalised"):
        lm.evaluate(["the cat"])


@pytest.mark.parametrize("smoothing", ["absolute", "katz", "kneser-ney", "modified-kneser-ney"])
def test_a_fallback_warns_once(smoothing):
    with pytest.warns(ng.NextgramWarning, match="order 1, 2, 3 give no discounts") as caught:
        ng.train(["a"], 3, smoothing=smoothing)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"smoothing": "good-turing"}, "choose from mle, laplace"),
        ({"smoothing": None}, "no smoothing"),
        ({"k": 2}, "k is an option of laplace"),
        ({"smoothing": "katz", "discount": 0.5}, "of absolute and kneser-ney"),
        ({"smoothing": "laplace", "k": 0}, "k must be from"),
        ({"smoothing": "laplace", "k": math.nan}, "k must be from"),
        ({"smoothing": "laplace", "k": "1"}, "k must be a number"),
        ({"smoothing": "absolute", "discount": 1.5}, "discount must be from"),
        ({"prune": 1}, r"such as \[0, 0, 1\]"),
        ({"prune": [1, 0]}, "must not fall"),
        ({"prune": [0, -1]}, "threshold in prune"),
        ({"prune": [0, 0, 1, 1]}, "the order is 3"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ng.NextgramError, match=message):
        ng.train(TINY, 3, **options)
