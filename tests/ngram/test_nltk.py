"""Agreement with nltk.lm, where it defines the same model.

It is given our padding: one marker at either end, and no count for <s> as a 1-gram. Its
interpolated models stop at unsmoothed 1-grams, so there it is given ours.
"""

import itertools

import pytest
from nltk import lm as nltk_lm
from nltk.util import everygrams

import nextgram as ng

ORDER = 3


@pytest.fixture(scope="module")
def sentences(ptb):
    return [line.split() for line in ptb["valid"][:60]]


@pytest.fixture(scope="module")
def events(sentences):
    """Words after contexts of each length: seen there, and moved to where most are not."""
    text = [(s[i], ["<s>", *s][: i + 1]) for s in sentences[:4] for i in range(len(s))]
    moved = [(word, context) for (word, _), (_, context) in zip(text, text[7:], strict=False)]
    odd = [(word, [context[-1], "the"]) for word, context in text[1:9]]
    return [(w, c[-n:]) for (w, c), n in itertools.product(text + moved + odd, (1, 2))]


def fitted(model, sentences):
    padded = [["<s>", *sentence, "</s>"] for sentence in sentences]
    grams = [[g for g in everygrams(text, 1, ORDER) if g != ("<s>",)] for text in padded]
    model.fit(grams, itertools.chain(*padded))
    return model


@pytest.mark.parametrize(
    ("theirs", "options"),
    [
        (nltk_lm.StupidBackoff(0.4, ORDER), {"smoothing": "stupid-backoff"}),
        (nltk_lm.MLE(ORDER), {"smoothing": "mle"}),
    ],
)
def test_relative_frequencies(theirs, options, sentences, events):
    fitted(theirs, sentences)
    ours = ng.train(sentences, ORDER, **options)
    for word, context in [*events, ("the", [])]:
        if options["smoothing"] == "mle" and context and not theirs.counts[context].N():
            continue  # nltk gives 0 to every word
        assert ours.prob(word, context, bos=False) == pytest.approx(
            theirs.score(word, context), 1e-5
        )


@pytest.mark.parametrize("k", [1, 0.1])
def test_add_k(k, sentences, events):
    theirs = fitted(nltk_lm.Lidstone(k, ORDER), sentences)
    # nltk's V counts <s>, and one word that never occurs stands in for that.
    vocab = {"spare", *itertools.chain(*sentences)}
    ours = ng.train(sentences, ORDER, smoothing="laplace", k=k, vocab=vocab)
    for word, context in [*events, ("the", [])]:
        assert ours.prob(word, context, bos=False) == pytest.approx(
            theirs.score(word, context), 1e-5
        )


@pytest.mark.parametrize(
    ("theirs", "options"),
    [
        (nltk_lm.WittenBellInterpolated(ORDER), {"smoothing": "witten-bell"}),
        (
            nltk_lm.AbsoluteDiscountingInterpolated(ORDER, 0.75),
            {"smoothing": "absolute", "discount": 0.75},
        ),
        (nltk_lm.KneserNeyInterpolated(ORDER, 0.6), {"smoothing": "kneser-ney", "discount": 0.6}),
    ],
)
def test_interpolation(theirs, options, sentences, events):
    ours = ng.train(sentences, ORDER, **options)
    fitted(theirs, sentences).estimator.unigram_score = lambda word: ours.prob(word, bos=False)
    for word, context in events:
        if options["smoothing"] == "kneser-ney" and context == ["<s>"]:
            continue  # nothing comes before <s>, so nltk has no continuation counts there
        assert ours.prob(word, context, bos=False) == pytest.approx(
            theirs.score(word, context), 1e-5
        )
