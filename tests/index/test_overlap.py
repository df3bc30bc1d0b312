import math
import string
import textwrap
from dataclasses import replace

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
        (s.start, s.end, [(place.id, place.offset) for place in s.documents]) for s in result.spans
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
    looked_up = ng.Index.build(ptb["valid"] * 4, folder(), "normalized-word").overlap(
        texts, n=5, exact=True
    )
    assert 0 < len(looked_up.having("clean")) < 500
    scanned = ng.overlap(texts, ptb["valid"] * 4, n=5, threads=3)
    assert [replace(text, loose=None) for text in scanned] == list(looked_up)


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
        assert (result.status, result.share, result.loose.share) == ("contaminated", 0, 1)
        assert result.loose.spans[0].documents[0].line > filler_lines
    assert ng.overlap([ITEM], corpus.read_text().splitlines())[0].status == "clean"


PUNCTUATED = (
    "The farmer's 1,200 cows graze in the U.S. on a well-known field, "
    "so how many are milked at 5:30?"
)
STRIPPED = PUNCTUATED.translate(str.maketrans("", "", string.punctuation))


@pytest.mark.parametrize(
    ("item", "copy"),
    [
        (PUNCTUATED, STRIPPED),
        (STRIPPED, PUNCTUATED),
        (PUNCTUATED, PUNCTUATED.replace("field", "fi-\neld")),
    ],
)
def test_a_copy_whose_words_break_elsewhere_is_found(folder, item, copy):
    corpus = ["something else", f"Q: {copy} A: all"]
    for [result] in (
        ng.overlap([item], corpus),
        ng.Index.build(corpus, folder(), "normalized-word").overlap([item]),
    ):
        assert result.status == "contaminated"
        assert result.share < result.loose.share == 1
        [span] = result.loose.spans
        assert (span.text, span.documents[0].id) == (item.rstrip("?"), 1)


long_words = st.lists(st.sampled_from(["a", "aab", "ba" * 3, "b" * 9]), max_size=12)


@given(
    st.lists(long_words, min_size=1, max_size=5).filter(any),
    long_words,
    st.sampled_from([1, 3, 6]),
    st.booleans(),
)
def test_loose_matching_equals_a_search_for_letters(tmp_path, corpus, more, n, as_lines):
    text = [*corpus[0][2:], *corpus[-1][:5], *more]
    documents = [" ".join(textwrap.wrap("".join(document), 4)) for document in corpus]
    (tmp_path / "lines.txt").write_text("\n".join(documents))
    letters = ("" if as_lines else " ").join("".join(document) for document in corpus)
    size = min(n, len(text))
    runs = [
        ["".join(text[begin:end]) for begin in range(end - size + 1)]
        for end in range(max(size, 1), len(text) + 1)
    ]
    expected = sum(any(len(run) >= 16 and run in letters for run in ending) for ending in runs)
    [result] = ng.overlap([" ".join(text)], tmp_path / "lines.txt" if as_lines else documents, n)
    assert result.fullest.ngrams_found == max(expected, result.ngrams_found)


def test_running_text_ends_with_its_file(tmp_path):
    (tmp_path / "a.txt").write_text("seventeen eighteen\n")
    (tmp_path / "b.txt").write_text("nineteen\ntwentythree\n")
    corpus = ng.Corpus([tmp_path / "a.txt", tmp_path / "b.txt"])
    result = ng.overlap(["eighteen nineteen", "nineteen twentythree"], corpus, n=2)
    assert result.having("contaminated") == [1]
    assert result[1].loose.spans[0].documents[0].where == f"{tmp_path / 'b.txt'}:1"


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
