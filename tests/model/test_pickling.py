"""What a worker process is given, or gives back, survives the trip."""

import pickle

import numpy as np
import pytest

import nextgram as ng

ARRAYS = ("offsets", "ids", "log10_probs", "surprisal", "ngram_lengths", "oov")


@pytest.fixture(params=[0, pickle.HIGHEST_PROTOCOL])
def copied(request):
    return lambda value: pickle.loads(pickle.dumps(value, request.param))


@pytest.mark.parametrize("text", ["the café said", ["the", "a b"], [5, 6], ""])
def test_token_scores(text, lm, copied):
    scores = lm.score_tokens(text)
    copy = copied(copied(scores))
    assert (copy.tokens, copy.total, len(copy)) == (scores.tokens, scores.total, len(scores))
    for name in ARRAYS:
        np.testing.assert_array_equal(getattr(copy, name), getattr(scores, name))


def test_token_scores_leave_the_model_behind(lm):
    assert len(pickle.dumps(lm.score_tokens("the company"))) < 1000


@pytest.mark.parametrize("texts", [["the company said", "", "café"], []])
def test_encoded_texts(texts, lm, copied):
    assert list(lm.score_batch(copied(lm.encode(texts)))) == list(lm.score_batch(texts))


def test_start_and_advance(lm, model_path, copied):
    for advance in (lm.advance, ng.load(model_path).advance):
        assert copied(advance)(copied(lm.start)(), "the") == lm.advance(lm.start(), "the")


def test_what_cannot_be_pickled_raises(lm, copied):
    with pytest.raises(TypeError, match="pickle"):
        copied(lm.tokenizer.engine)


def test_an_unknown_token_error(lm, copied):
    with pytest.raises(KeyError) as caught:
        lm.vocab.index("café")
    assert type(copied(caught.value)) is ng.UnknownTokenError
