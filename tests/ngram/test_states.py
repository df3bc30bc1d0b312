import copy
import pickle

import pytest

import nextgram as ng


def state_after(lm, text, bos=True):
    state = lm.start(bos)
    for token in text.split():
        _, state = lm.advance(state, token)
    return state


@pytest.mark.parametrize("bos", [True, False])
def test_advancing_gives_the_scores_of_score_tokens(vector_variant, lm, ptb, bos):
    for text in ptb["test"][:100]:
        expected = lm.score_tokens(text, bos=bos)
        for tokens in (expected.tokens, expected.ids):
            state, scores = lm.start(bos=bos), []
            for token in tokens:
                score, state = lm.advance(state, token)
                scores.append(score)
            assert scores == expected.log10_probs.tolist()


def test_states_are_equal_when_their_shortest_contexts_are():
    lm = ng.train(["a b c", "d b c"], order=3)
    assert state_after(lm, "a b c") == state_after(lm, "d b c")
    assert state_after(lm, "c b") == state_after(lm, "b", bos=False)
    assert state_after(lm, "a unseen") == state_after(lm, "a </s>") == lm.start(bos=False)
    assert len({state_after(lm, text) for text in ("", "a b", "d b", "c b", "b b")}) == 4
    assert (lm.start() < state_after(lm, "a")) != (state_after(lm, "a") < lm.start())
    assert lm.start() != "a state"


def test_states_copy_and_suit_a_copy_of_their_model(lm, model_path):
    state = state_after(lm, "the company")
    for twin in (copy.copy(state), copy.deepcopy(state), pickle.loads(pickle.dumps(state))):
        assert (twin, hash(twin)) == (state, hash(state))
        assert ng.load(model_path).advance(twin, "said") == lm.advance(state, "said")


def test_bad_arguments(lm):
    with pytest.raises(ng.InputError, match="another model"):
        lm.advance(ng.train(["a"], 2).start(), "the")
    with pytest.raises(ng.InputTypeError, match="expected a state"):
        lm.advance("the", lm.start())
    with pytest.raises(ng.InputTypeError):
        lm.advance(lm.start(), ["the"])
    for word in (-1, len(lm.vocab), 1 << 70):
        with pytest.raises(ng.InputError, match="outside the vocabulary"):
            lm.advance(lm.start(), word)
