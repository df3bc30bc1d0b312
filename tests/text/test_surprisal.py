import csv
import io
import json

import numpy as np
import pytest

import nextgram as ng

STIMULI = 'item;sentence;word\n007;"the market; =1+1 ";@target\n-1.5;zzz é;\n'


def test_a_word_adds_to_the_score_of_the_words_before_it(tokenizer_name, ptb):
    lm = ng.train(ptb["valid"][:300], 3, tokenizer=tokenizer_name)
    words = ["The", "café,", "日本", "-", "shares", "fell."]
    text = " ".join(words)
    scores = lm.score_words(text, boundary_correction=False)
    assert scores.words == scores.tokens == [*words, "</s>"]
    assert [text[start:end] for start, end in scores.offsets] == [*words, ""]
    prefixes = [lm.score_tokens(" ".join(words[:n]), eos=False) for n in range(len(words) + 1)]
    totals = [prefix.total for prefix in prefixes] + [lm.score(text)]
    assert scores.log10_probs == pytest.approx(np.diff(totals))
    assert scores.surprisal == pytest.approx(-np.log2(10**scores.log10_probs))
    assert list(scores.oov[:-1]) == list(np.diff([prefix.oov.sum() for prefix in prefixes]) > 0)
    assert list(scores.token_counts) == [*np.diff(list(map(len, prefixes))), 1]
    assert list(lm.score_words(f"<s> {text} </s>").log10_probs) == list(
        lm.score_words(text).log10_probs
    )


@pytest.mark.parametrize("text", ["", "  ", " a  b ", "<s>", "</s>", "a <s> b"])
@pytest.mark.parametrize("eos", [False, True])
def test_words_add_up_to_the_text(tokenizer_name, text, eos):
    lm = ng.train(["a b"], 2, tokenizer=tokenizer_name)
    plain = lm.score_words(text, eos=eos, boundary_correction=False)
    assert plain.total == pytest.approx(lm.score(text, eos=eos))
    assert lm.score_words(text, eos=eos).words == plain.words


def test_batches_agree_with_single_calls(lm, ptb):
    texts = [*ptb["test"][:500], ["the", "zzz"], [5, 6]]
    batches = lm.score_tokens_batch(iter(texts), threads=2), lm.score_words_batch(iter(texts))
    for text, *results in zip(texts, *batches, strict=True):
        expected = lm.score_tokens(text)
        for result in results:
            assert result.tokens == expected.tokens
            for name in "log10_probs", "oov", "ngram_lengths", "offsets":
                assert np.array_equal(getattr(result, name), getattr(expected, name))


def test_an_engine_written_in_python():
    def one_each(ids, *_):
        return np.full(len(ids), -1.0), None

    lm = ng.LanguageModel(ng.Vocabulary(["a"]), ng.Tokenizer("char"), one_each)
    assert list(lm.score_words("aa aaa").log10_probs) == [-2, -4, -1]


def test_one_row_per_word_with_the_other_columns(run, write, lm, model_path):
    printed = run("surprisal", model_path, write("a.csv", STIMULI), "--field", "sentence").stdout
    header, *rows = csv.reader(io.StringIO(printed))
    assert header == [
        "item",
        "sentence",
        "word",
        "text_number",
        "position",
        "lm_word",
        "surprisal",
        "oov",
    ]
    assert [row[:6] + row[7:] for row in rows] == [
        ["007", "the market; =1+1 ", "'@target", "1", "1", "the", "0"],
        ["007", "the market; =1+1 ", "'@target", "1", "2", "market;", "1"],
        ["007", "the market; =1+1 ", "'@target", "1", "3", "'=1+1", "1"],
        ["-1.5", "zzz é", "", "2", "1", "zzz", "1"],
        ["-1.5", "zzz é", "", "2", "2", "é", "1"],
    ]
    expected = lm.score_tokens("the market; =1+1", eos=False).surprisal
    assert [float(row[6]) for row in rows[:3]] == pytest.approx(expected)


def test_other_outputs(run, write, model_path, tmp_path):
    stimuli = write("a.csv", STIMULI)
    run("surprisal", model_path, stimuli, "--field", "sentence", "-o", tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text("utf-8").startswith("\ufeffitem\tsentence\t")
    printed = run("surprisal", model_path, "--json", "--eos", stdin="=a\xa0b\n").stdout
    assert [json.loads(line)["word"] for line in printed.splitlines()] == ["=a", "b", "</s>"]
    assert "also an input" in run("surprisal", model_path, stimuli, "-o", stimuli, status=1).stderr
