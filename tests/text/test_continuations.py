import pytest

import nextgram as ng


def test_a_prompt_and_its_continuation_make_the_text(tokenizer_name):
    text = "the cat sat at the mat"
    model = ng.train([text], order=30, smoothing="mle", tokenizer=tokenizer_name)
    tokens = model.tokenizer.split(text)
    whole = model.tokenizer.join(tokens)
    gap = " " if "words" in model.tokenizer.unit else ""
    assert model.generate(unk=True) == whole
    for cut in range(1, len(tokens)):
        rest = model.generate(tokens[:cut], unk=True)
        assert model.tokenizer.join(tokens[:cut]) + gap + rest == whole
        assert model.beam_search(tokens[:cut], unk=True) == [(rest, 0)]


def test_a_character_that_is_cut_short():
    model = ng.train(["aé"], smoothing="mle", tokenizer="byte")
    assert [model.generate(max_tokens=n) for n in (1, 2, 3)] == ["a", "a\ufffd", "aé"]


def test_prob_tokenises_a_word_that_is_not_a_token():
    words = ng.train(["The cat", "the dog"], lowercase=True)
    assert words.prob("Cat", "THE") == words.prob("cat", "the") > words.prob("bird", "the")
    letters = ng.train(["the cat"], tokenizer="char")
    assert letters.prob(" c", "the") == pytest.approx(
        letters.prob(" ", "the") * letters.prob("c", "the ")
    )
