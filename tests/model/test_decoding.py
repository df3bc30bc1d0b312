import gc
import weakref

import numpy as np
import pytest

import nextgram as ng
from odd_models import PythonEngine

TOKENS = ["w41", "w3", "unseen", "</s>", 5, "w59", 0, "w1400"] * 3


def walk(model, tokens):
    states = [model.start()]
    for token in tokens:
        states.append(model.advance(states[-1], token)[1])
    return states


def test_advance_agrees_with_scoring(kind):
    model, contexts = kind
    for context in contexts:
        tokens = [token for token in [*context, "w45", "</s>"] if token != "<s>"]
        steps = map(model.advance, walk(model, tokens), tokens)
        assert [score for score, _ in steps] == model.score_tokens(tokens).log10_probs.tolist()


def test_advance_batch(kind):
    model, _ = kind
    states = walk(model, TOKENS)[:-1]
    scores, following = model.advance_batch(states, TOKENS)
    assert scores.dtype == np.float64
    assert list(zip(scores, following, strict=True)) == list(map(model.advance, states, TOKENS))
    scores, following = model.advance_batch([], [])
    assert (len(scores), following) == (0, [])
    with pytest.raises(ng.InputError, match="one token for each state"):
        model.advance_batch(states, TOKENS[1:])


def test_score_candidates(kind):
    model, _ = kind
    for state in walk(model, TOKENS[:3]):
        for tokens in (TOKENS, np.arange(2, 30), []):
            expected = [model.advance(state, token)[0] for token in list(tokens)]
            assert model.score_candidates(state, tokens).tolist() == expected
    with pytest.raises(ng.InputTypeError, match="list of tokens"):
        model.score_candidates(state, "w3")
    with pytest.raises(ng.InputError, match="outside the vocabulary"):
        model.score_candidates(state, np.array([-1]))


def test_a_state_of_another_model_is_refused(lm, kinds):
    for model in (kinds["back-off"][0], kinds["mix"][0]):
        with pytest.raises(ng.NextgramError, match="state"):
            model.advance_batch([lm.start()], ["a"])
        with pytest.raises(ng.NextgramError, match="state"):
            model.score_candidates(lm.start(), ["a"])


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.prob("a"),
        lambda model: model.next_probs(),
        lambda model: model.predict_batch(["a"]),
        lambda model: model.generate(),
        lambda model: model.beam_search(),
        lambda model: model.score_candidates((1,), ["a"]),
        lambda model: model.perplexity("a"),
        lambda model: model.evaluate(["a"]),
        lambda model: ng.mix([model]),
    ],
)
def test_a_model_may_refuse_next_token_calls(call):
    model = PythonEngine("ab")
    model._no_next_token = "it looks both ways"
    with pytest.raises(ng.InputError, match="it looks both ways"):
        call(model)
    assert model.score("a") < 0


def test_a_perplexity_says_when_the_model_is_not_normalised(lm):
    odd = PythonEngine("ab")
    odd._not_normalised = "these are only scores"
    assert lm.normalized
    for model in (odd, ng.mix([lm, odd])):
        assert not model.normalized
        with pytest.warns(ng.NextgramWarning, match="only scores"):
            model.perplexity("a")
        with pytest.warns(ng.NextgramWarning, match="only scores"):
            model.evaluate(["a"])


def test_an_engine_that_fails_leaves_the_model_usable():
    model = PythonEngine("ab")
    expected = model.generate(seed=1)
    model._next_log10_probs = lambda states: np.zeros(3)
    with pytest.raises(ng.InputError, match="a row for each state"):
        model.generate(seed=1)
    del model._next_log10_probs
    assert model.generate(seed=1) == expected


def test_a_model_that_has_predicted_is_collected():
    model = PythonEngine("ab")
    ng.mix([model]).generate()
    watcher = weakref.ref(model)
    del model
    gc.collect()
    assert watcher() is None
