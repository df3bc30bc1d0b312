import math
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nextgram as ng
from reference import scan

ITEM = (
    "Janet's ducks lay 16 eggs per day. She eats three for breakfast every morning, and bakes "
    "well-known crêpes for her friends with four. How many are left?"
)
COPIES = {
    "exact": ITEM,
    "re-cased": ITEM.upper(),
    "re-punctuated": ITEM.replace("'", "’")
    .replace(". ", " -- ")
    .replace(",", "")
    .replace("-k", " k"),
    "re-wrapped": textwrap.fill(ITEM, 30).replace("\n", "\r\n  "),
    "without accents": ITEM.replace("ê", "e"),
    "mid-sentence": f'and so he asked("{ITEM.lower()}")before leaving',
}

words = st.lists(st.sampled_from("abc"), max_size=14)


def plain(result):
    spans = [
        (s.begin, s.end, [(place.id, place.offset) for place in s.documents]) for s in result.spans
    ]
    return result.ngrams, result.ngrams_found, spans


@given(
    st.lists(words, min_size=1, max_size=8).filter(any),
    st.lists(words, max_size=4),
    st.sampled_from([1, 2, 4, 13]),
    st.sampled_from([None, 10]),
)
def test_every_way_equals_a_scan(folder, corpus, texts, n, shard_tokens):
    texts = [*texts, corpus[0][1:], [*corpus[-1], "z", *corpus[0]]]
    expected = []
    for text in texts:
        ngrams, found, spans = scan.overlap(corpus, text, n)
        expected.append(
            (ngrams, found, [(begin, end, places[:2]) for begin, end, places in spans[:4]])
        )

    documents, strings = list(map(" ".join, corpus)), list(map(" ".join, texts))
    ix = ng.Index.build(documents, folder(), shard_tokens=shard_tokens)
    options = {"n": n, "spans": 4, "documents": 2}
    looked_up = ix.overlap(strings, exact=True, **options)
    assert list(map(plain, looked_up)) == list(map(plain, ix.overlap(texts, **options))) == expected
    assert list(ix.overlap(strings, **options)) == list(looked_up)
    assert list(ng.overlap(strings, documents, **options)) == list(looked_up)


def test_a_pass_over_real_text_equals_looking_it_up(ptb, folder):
    texts = ptb["test"][:500] + ptb["valid"][::20]
    looked_up = ng.Index.build(ptb["valid"] * 4, folder(), "normalized-word").overlap(texts, n=5)
    assert 0 < len(looked_up.having("clean")) < 500
    assert ng.overlap(texts, ptb["valid"] * 4, n=5, threads=3) == looked_up


@pytest.mark.parametrize("tokenizer", [None, "normalized-word", "byte", "char", "no index"])
@pytest.mark.parametrize("copy", COPIES)
def test_altered_copies_are_found_by_default(ptb, folder, tokenizer, copy):
    corpus = [*ptb["valid"][:50], COPIES[copy], *ptb["valid"][50:100]]
    texts = [ITEM, ptb["test"][1]]
    if tokenizer == "no index":
        result = ng.overlap(texts, corpus)
    else:
        result = ng.Index.build(corpus, folder(), tokenizer).overlap(texts)
    assert (result.n, result.unit, result.shares) == (13, "normalised words", [1, 0])
    assert [text.status for text in result] == ["contaminated", "clean"]
    [span] = result[0].spans
    assert (span.text, span.documents[0].id) == (ITEM[:-1], 50)


@pytest.mark.parametrize("filler_lines", [0, 3, 1424, 1425, 1426, 1427])  # a block ends in the copy
def test_a_copy_wrapped_over_the_lines_of_a_file_is_found(tmp_path, folder, filler_lines):
    corpus = tmp_path / "book.txt"
    corpus.write_text(
        "some other words, which are of no importance.\n" * filler_lines + textwrap.fill(ITEM, 30)
    )
    index = ng.Index.build(corpus, folder(), "normalized-word")
    for [result] in (ng.overlap([ITEM], corpus), index.overlap([ITEM])):
        assert (result.status, result.share, result.across_lines.share) == ("contaminated", 0, 1)
        assert result.across_lines.spans[0].documents[0].line > filler_lines
    assert ng.overlap([ITEM], corpus.read_text().splitlines())[0].status == "clean"


def test_running_text_ends_with_its_file(tmp_path):
    (tmp_path / "a.txt").write_text("one two\n")
    (tmp_path / "b.txt").write_text("three four\n")
    corpus = ng.Corpus([tmp_path / "a.txt", tmp_path / "b.txt"])
    result = ng.overlap(["two three", "three four"], corpus, n=2)
    assert result.having("contaminated") == [1]
    assert result[1].spans[0].documents[0].where == f"{tmp_path / 'b.txt'}:1"


def test_a_short_text_is_never_clean():
    result = ng.overlap(["How many are LEFT", "how many are right", "?!"], [ITEM])
    assert [(text.short, text.status) for text in result] == [
        (True, "contaminated"),
        (True, "short"),
        (True, "short"),
    ]
    assert result.shares[:2] == [1, 0]
    assert math.isnan(result.shares[2])
    assert "0 clean, 2 too short" in repr(result)


def test_exact_matching_counts_the_tokens_of_the_index(folder, index_of):
    result = ng.Index.build([ITEM], folder(), "byte").overlap(
        ["…ducks lay 16 eggs…", ITEM.upper()], exact=True
    )
    assert (result.unit, result[0].spans[0].text, result[1].status) == (
        "bytes",
        "ducks lay 16 eggs",
        "clean",
    )
    result = index_of([[1, 2, 3, 4]]).overlap([[9, 2, 3, 4]], n=2)
    assert (result.unit, result.shares, result[0].spans[0].text) == ("ids", [2 / 3], [2, 3, 4])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((ITEM, [ITEM]), "many texts"),
        (([ITEM], [""]), "empty"),
        (([ITEM], [ITEM], 0), "at least 1|from 1"),
        (([[7, 8]], [ITEM]), "not ids"),
    ],
)
def test_wrong_arguments_are_refused(arguments, message):
    with pytest.raises(ng.NextgramError, match=message):
        ng.overlap(*arguments)
