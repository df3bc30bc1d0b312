"""Each smoother against the default one, pruning against lmplz's, and a character model."""

import itertools

import pytest

import nextgram as ng
from nextgram.ngram.smoothing import DEFAULT_SMOOTHING, METHODS

from . import kenlm_tools
from .agreement import assert_same_arpa, assert_same_scores
from .conftest import ORDER
from .measure import nextgram, run
from .table import AtMost, Faster

OTHERS = [name for name in METHODS if name != DEFAULT_SMOOTHING]
CHARACTER_ORDER = 10
SPACE = "▁"

pytestmark = pytest.mark.filterwarnings("ignore:.*the fallback of")


@pytest.mark.parametrize("smoothing", OTHERS)
def test_training_with(smoothing, compare, corpus, long_rounds):
    ours, default = compare(
        f"training, `{smoothing}`",
        "our modified Kneser-Ney",
        AtMost(1.3),
        ours=lambda: ng.train(corpus.train, ORDER, smoothing=smoothing, threads=1),
        peer=lambda: ng.train(corpus.train, ORDER, threads=1),
        rounds=long_rounds,
    )
    assert ours.ngram_counts == default.ngram_counts


@pytest.fixture(scope="module")
def counts(corpus):
    return ng.count(corpus.train, ORDER)


@pytest.mark.parametrize("smoothing", OTHERS)
def test_scoring_with(smoothing, compare, counts, lm, texts, token_count, workspace):
    other = counts.train(smoothing=smoothing, output=workspace / "smoothed.ngm")
    ours, _ = compare(
        f"`score_batch`, `{smoothing}`",
        "our modified Kneser-Ney",
        AtMost(1.3),
        ours=lambda: other.score_batch(texts, threads=1),
        peer=lambda: lm.score_batch(texts, threads=1),
        per=token_count,
    )
    assert list(ours[:1000]) == [other.score(text) for text in texts[:1000]]


def test_count_pruning(compare, train_command, tools, lmplz_text, workspace, long_rounds):
    ours, theirs = workspace / "pruned.arpa", workspace / "pruned-by-lmplz.arpa"
    compare(
        "text to ARPA, `--prune 0,0,1`",
        "`lmplz -S 1G --prune 0 0 1`",
        Faster(2),
        ours=lambda: run([*train_command(ours), "--prune", "0,0,1"]),
        peer=lambda: run(tools.lmplz(lmplz_text, theirs, ORDER, "--prune", 0, 0, 1)),
        rounds=long_rounds,
    )
    assert_same_arpa(ours, theirs)


def spelled(line):
    """A line with a space between its characters, as KenLM needs it."""
    return " ".join(line.replace(" ", SPACE))


def test_character_model(compare, corpus, texts, workspace):
    """KenLM gets its text already split into characters; our time includes that step."""
    tools = kenlm_tools.build(max_order=CHARACTER_ORDER)
    characters, output = workspace / "characters.txt", workspace / "characters.ngm"
    with (
        open(corpus.train, encoding="utf-8") as lines,
        open(characters, "w", encoding="utf-8") as out,
    ):
        out.writelines(spelled(line.rstrip("\n")) + "\n" for line in lines)
    folder = workspace / "kenlm-characters"
    theirs = tools.train(characters, CHARACTER_ORDER, folder, 1, "--discount_fallback")
    options = ["--tokenizer", "char", "--order", CHARACTER_ORDER, "-o", output]
    compare(
        f"text to a saved character model of order {CHARACTER_ORDER}",
        "`lmplz -S 1G`, then `build_binary`",
        Faster(5),
        ours=lambda: run(nextgram("train", corpus.train, *options)),
        peer=theirs.lmplz + theirs.build_binary,
        rounds=1,
    )
    sample = texts[:2000]
    characters.write_text("".join(spelled(text) + "\n" for text in sample), encoding="utf-8")
    report = run(tools.command("query", "-v", "sentence", theirs.files.probing), characters).stdout
    scores = [float(line.split()[1]) for line in report.splitlines() if line.startswith(b"Total:")]
    assert_same_scores(ng.load(output).score_batch(sample), scores)


def test_counting_an_ngram(compare, corpus):
    """On the first lines alone, as nltk needs minutes and gigabytes for more."""
    from nltk.lm import NgramCounter
    from nltk.util import everygrams

    with open(corpus.train, encoding="utf-8") as lines:
        sentences = [["<s>", *line.split(), "</s>"] for line in itertools.islice(lines, 20_000)]
    counts = ng.count(sentences, 3)
    counter = NgramCounter(everygrams(sentence, 1, 3) for sentence in sentences)
    asked = [gram for sentence in sentences[::4] for gram in everygrams(sentence, 3, 3)]
    ours, theirs = compare(
        "`counts.count`, 3-grams",
        "nltk's `NgramCounter`",
        Faster(2),
        ours=lambda: [counts.count(gram) for gram in asked],
        peer=lambda: [counter[gram[:-1]][gram[-1]] for gram in asked],
        per=len(asked),
        item="query",
    )
    assert ours == theirs
