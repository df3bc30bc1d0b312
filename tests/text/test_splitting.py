from collections import Counter

import pytest

import nextgram as ng

TEXTS = [f"text {i}" for i in range(50)]


@pytest.mark.parametrize(("held_out", "size"), [(0.1, 5), (0.001, 1), (0.999, 49), (7, 7)])
def test_the_parts_divide_the_corpus_in_order(held_out, size):
    train, held = ng.split(iter(TEXTS), held_out)
    assert len(held) == size
    assert train == [text for text in TEXTS if text not in held]
    assert held == [text for text in TEXTS if text not in train]


def test_files_split_as_lists_do(write):
    paths = [
        write("a.txt", "\n\n".join(TEXTS[:20])),
        write("b.csv", "\n".join(["text", *TEXTS[20:]])),
    ]
    train, held = ng.split(ng.Corpus(paths), seed=3)
    assert (list(train), list(held)) == ng.split(TEXTS, seed=3) != ng.split(TEXTS, seed=4)
    assert ng.train(train, 2).evaluate(held).texts == len(held) == 5
    write("a.txt", "shorter now")
    with pytest.raises(ng.InputError, match="changed since it was split"):
        list(held)


def test_no_call_takes_a_part_for_its_whole_file(write):
    pairs = (f'{{"sentence_good": "{text}", "sentence_bad": "x"}}' for text in TEXTS)
    train, held = ng.split(ng.Corpus(write("a.jsonl", "\n".join(pairs)), field="sentence_good"), 7)
    lm = ng.train(train, 2)
    assert ng.minimal_pairs(lm, held).pairs == 7
    with pytest.raises(ng.InputError, match="reads whole files"):
        ng.filter(lm, held)


def test_every_text_is_as_likely_to_be_held_out():
    counts = Counter(text for seed in range(1000) for text in ng.split(TEXTS[:10], 3, seed=seed)[1])
    # The 0.999 quantile of chi-squared with 9 degrees of freedom.
    assert sum((counts[text] - 300) ** 2 / 300 for text in TEXTS[:10]) < 27.9


@pytest.mark.parametrize("held_out", [0, 1.0, 50, -0.1, float("nan"), "0.1"])
def test_bad_shares_are_refused(held_out):
    with pytest.raises(ng.NextgramError, match="held_out"):
        ng.split(TEXTS, held_out)
