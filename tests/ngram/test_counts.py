"""Counts: queries, merging, and training from them."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nextgram as ng
from nextgram.ngram.smoothing import METHODS
from reference.ngrams import raw_counts
from small_corpora import corpora, queries, saved_bytes


@pytest.fixture(scope="module")
def counts(ptb):
    return ng.count(ptb["valid"], 4)


@given(corpus=corpora, order=st.integers(1, 5), texts=queries)
def test_counts_match_a_scan(corpus, order, texts):
    counts, expected = ng.count(corpus, order), raw_counts(corpus, order)
    asked = [*expected, *(tuple(text[:order]) for text in texts if text)]
    assert [counts.count(gram) for gram in asked] == [expected[gram] for gram in asked]
    assert [counts.count(" ".join(gram)) for gram in asked] == counts.count_batch(asked).tolist()
    assert counts.token_count == counts.count("") == sum(len(text) + 1 for text in corpus)
    for n in range(1, order + 1):
        grams = [item for item in expected.items() if len(item[0]) == n]
        grams.sort(key=lambda item: (-item[1], [counts.vocab.index(word) for word in item[0]]))
        assert counts.most_common(None, n) == grams
        assert counts.most_common(3, n) == grams[:3]


def test_real_text_matches_a_scan(counts, ptb):
    """Its frequent contexts are hashed."""
    expected = raw_counts(map(str.split, ptb["valid"]), 4)
    asked = [*expected, *raw_counts(map(str.split, ptb["test"][:300]), 4)]
    assert counts.count_batch(asked, threads=2).tolist() == [expected[gram] for gram in asked]
    largest = sorted((count for gram, count in expected.items() if len(gram) == 2), reverse=True)
    assert [count for _, count in counts.most_common(700, 2)] == largest[:700]


def test_a_query_goes_through_the_tokenizer():
    counts = ng.count(["The cat, the cat."], 3, tokenizer="word", lowercase=True)
    assert counts.count("THE CAT") == 2
    assert (
        counts.count("cat,")
        == counts.count([counts.vocab.index("cat"), counts.vocab.index(",")])
        == 1
    )
    assert counts.count("cat <s>") == 0
    with pytest.raises(ng.InputError, match="of order 3"):
        counts.count("the cat, the")


@given(parts=st.lists(corpora, min_size=2, max_size=3), order=st.integers(1, 4))
def test_merged_counts_are_those_of_the_whole(parts, order):
    first, *others = (ng.count(part, order) for part in parts)
    whole = ng.count([text for part in parts for text in part], order)
    assert pickle.dumps(first.merge(*others)) == pickle.dumps(whole)


@pytest.mark.parametrize("smoothing", METHODS)
def test_every_route_gives_the_same_file(smoothing, counts, ptb, tmp_path):
    counts.save(tmp_path / "all.ngc")
    counts.save(tmp_path / "all.txt.gz")
    sources = [
        counts,
        tmp_path / "all.ngc",
        ng.load_counts(tmp_path / "all.txt.gz"),
        ng.count(ptb["valid"][1000:], 4, threads=3) + ng.count(ptb["valid"][:1000], 4, threads=1),
    ]
    for order in (2, 4):
        expected = pickle.dumps(ng.train(ptb["valid"], order, smoothing=smoothing))
        for source in sources:
            assert pickle.dumps(ng.train(source, order, smoothing=smoothing)) == expected


def test_wide_columns_give_the_same_models(counts, ptb, tmp_path, request):
    def models():
        halves = ng.count(ptb["valid"][:1000], 4) + ng.count(ptb["valid"][1000:], 4)
        copy = pickle.loads(pickle.dumps(halves))
        assert copy.count("of the") == counts.count("of the")
        return pickle.dumps(copy.train(3, prune=[1]).prune(1e-5))

    narrow = models()
    request.getfixturevalue("wide_columns")
    assert models() == narrow


def test_counts_carry_their_tokenizer_and_vocabulary(tmp_path):
    options = {"tokenizer": "char", "lowercase": True, "vocab": list("ab z")}
    ng.count(["A cab", "baa"], 3, **options).save(tmp_path / "chars.ngc")
    assert saved_bytes(ng.load_counts(tmp_path / "chars.ngc").train(), tmp_path / "a.ngm") == (
        saved_bytes(ng.train(["A cab", "baa"], 3, **options), tmp_path / "b.ngm")
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda counts: counts + ng.count(["a"], 2), "orders 4 and 2"),
        (lambda counts: counts + ng.count(["a"], 4, lowercase=True), "different tokenizers"),
        (lambda counts: counts.merge("more.ngc"), "not a str"),
        (lambda counts: counts.train(5), "up to order 4"),
        (lambda counts: counts.train(min_count=2), "when the text is counted"),
        (lambda counts: counts.train(prune=[0] * 5), "the order is 4"),
        (lambda counts: counts.most_common(-1), "k must be"),
        (lambda counts: counts.most_common(order=0), "order must be"),
        (lambda counts: counts.count([10**6]), "outside the vocabulary"),
        (lambda counts: counts.count_batch("of the"), "str"),
    ],
)
def test_misuse_is_refused(counts, call, message):
    with pytest.raises(ng.NextgramError, match=message):
        call(counts)
