"""What a process pays before it does any work."""

import json
import sys

import pytest

from .measure import Figure, nextgram, run, timed
from .table import AtMost

ROUNDS = 15
IMPORT_BUDGET = Figure(0.030, "s")
HELP_BUDGET = Figure(0.150, "s")
SENTENCE = "the cat sat on the mat"

_TIME_AFTER_NUMPY = """
import numpy, time
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""


@pytest.mark.parametrize("statement", ["import nextgram", "from nextgram import load, train"])
def test_import(compare, statement):
    program = [sys.executable, "-c", _TIME_AFTER_NUMPY.format(statement)]
    seconds = min(float(run(program).stdout) for _ in range(ROUNDS))
    ours = Figure(seconds, "s")
    compare(f"`{statement}`, after NumPy", "its budget", AtMost(1), ours=ours, peer=IMPORT_BUDGET)


@pytest.mark.parametrize("words", ["--help", "train --help", "index build --help"])
def test_help(compare, words):
    ours = timed(lambda: run(nextgram(*words.split())).stdout, ROUNDS)
    compare(f"`nextgram {words}`", "its budget", AtMost(1), ours=ours, peer=HELP_BUDGET)
    assert b"Example:" in ours.result


@pytest.mark.parametrize("command", ["eval", "score"])
def test_one_sentence(compare, command, workspace):
    text, model = workspace / "sentence.txt", workspace / "sentence.ngm"
    text.write_text(SENTENCE)
    run(nextgram("train", text, "--smoothing", "mle", "-o", model))
    ours, _ = compare(
        f"`nextgram {command}` on one sentence",
        "`python -c 'import click'`",
        AtMost(2),
        ours=lambda: run(nextgram(command, model, text, "--json")).stdout,
        peer=lambda: run([sys.executable, "-c", "import click"]),
        rounds=ROUNDS,
    )
    assert json.loads(ours)["log10_prob"] == 0
