"""KenLM's binary files: reading them against its module, and writing them against build_binary."""

import pytest

import kenlm
import nextgram as ng

from .agreement import assert_same_scores
from .cache import cached
from .measure import nextgram, run
from .table import Faster

TRIES = {"trie": [], "quantised": ["-q", 8, "-b", 8, "-a", 22]}
NAMES = {"probing": "probing file", "trie": "trie", "quantised": "trie `-q 8 -b 8 -a 22`"}


@pytest.fixture(scope="module", params=list(NAMES))
def binary(request, corpus, tools, kenlm_files):
    """A kind's name, and its file opened by us and by KenLM."""
    kind, path = request.param, kenlm_files.probing

    def fill(folder):
        options = [*TRIES[kind], "-S", "2G", "trie"]
        run(tools.command("build_binary", *options, kenlm_files.arpa, folder / "model.bin"))

    if kind in TRIES:
        path = cached(f"{corpus.name}-kenlm-{kind}", fill) / "model.bin"
    return NAMES[kind], ng.load(path), kenlm.Model(str(path))


def test_batch_scoring(compare, binary, texts, token_count):
    name, lm, peer = binary
    assert_same_scores(
        *compare(
            f"KenLM's {name}: `score_batch(texts)`, one thread",
            "a loop over `Model.score` on that file",
            Faster(3),
            ours=lambda: lm.score_batch(texts, threads=1),
            peer=lambda: [peer.score(text) for text in texts],
            per=token_count,
            rounds=3,
        )
    )


def test_single_calls(compare, binary, texts, token_count):
    name, lm, peer = binary
    assert_same_scores(
        *compare(
            f"KenLM's {name}: a loop over `score`",
            "a loop over `Model.score` on that file",
            Faster(1.5),
            ours=lambda: [lm.score(text) for text in texts],
            peer=lambda: [peer.score(text) for text in texts],
            per=token_count,
            rounds=3,
        )
    )


def test_building(compare, tools, kenlm_files, workspace, long_rounds, texts, kenlm_scores):
    ours, theirs = workspace / "ours.bin", workspace / "theirs.bin"
    compare(
        "`nextgram build_binary`, ARPA to a probing file",
        "`build_binary`",
        Faster(2),
        ours=lambda: run(nextgram("build_binary", kenlm_files.arpa, ours)),
        peer=lambda: run(tools.command("build_binary", kenlm_files.arpa, theirs)),
        rounds=long_rounds,
    )
    assert ours.stat().st_size == theirs.stat().st_size
    built = kenlm.Model(str(ours))
    assert [built.score(text) for text in texts] == kenlm_scores
