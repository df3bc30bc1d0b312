"""Training within a budget of 1 GB, and on Dask workers. The targets are for `--corpus code`."""

import filecmp
from itertools import islice

import pytest
from distributed import Client, LocalCluster

import kenlm
import nextgram as ng

from .agreement import assert_same_scores
from .conftest import ORDER
from .measure import Figure, nextgram, peak_memory, run, timed
from .table import AtMost, Faster

BUDGET = 1 << 30


def training(text, output, memory=BUDGET):
    return nextgram("train", text, "--order", ORDER, "--memory", memory, "-o", output)


def count_tokens(path):
    with path.open("rb") as lines:
        return sum(line.count(b" ") + 2 for line in lines)


@pytest.fixture(scope="module")
def budgeted(corpus, workspace):
    """The time and the peak memory of one run, and its model."""
    output = workspace / "budgeted.ngm"
    seconds = timed(lambda: peak_memory(training(corpus.train, output)), rounds=1)
    return seconds, seconds.result, output


def test_text_to_model(compare, budgeted, kenlm_training, texts):
    seconds, _, output = budgeted
    peer = kenlm_training.lmplz + kenlm_training.build_binary
    compare(
        "text to a saved model in 1 GB",
        "`lmplz -S 1G`, then `build_binary`",
        Faster(4),
        ours=seconds,
        peer=peer,
    )
    theirs, some = kenlm.Model(str(kenlm_training.files.probing)), texts[::20]
    assert_same_scores(ng.load(output).score_batch(some), [theirs.score(text) for text in some])


def test_text_to_arpa(compare, corpus, workspace, kenlm_training):
    output = workspace / "budgeted.arpa"
    ours = timed(lambda: run(training(corpus.train, output)), rounds=1)
    compare(
        "text to ARPA in 1 GB", "`lmplz -S 1G`", Faster(3), ours=ours, peer=kenlm_training.lmplz
    )
    with output.open("rb") as written, kenlm_training.files.arpa.open("rb") as expected:
        assert list(islice(written, ORDER + 1)) == list(islice(expected, ORDER + 1))
    output.unlink()


def test_peak_memory(compare, budgeted):
    _, peak, output = budgeted
    compare("peak memory in 1 GB", "the budget", AtMost(1.15), ours=peak, peer=Figure(BUDGET, "B"))
    ng.load(output, verify=False).verify()


def test_ten_times_the_text(compare, corpus, workspace, budgeted):
    tenth, output = workspace / "tenth.txt", workspace / "tenth.ngm"
    lines = corpus.train.read_bytes().splitlines(keepends=True)
    tenth.write_bytes(b"".join(line for i, line in enumerate(lines) if i // 500 % 10 == 0))
    del lines
    compare(
        "time per token in 1 GB",
        "our own, on a tenth of the text",
        AtMost(1.3),
        ours=budgeted[0].per(count_tokens(corpus.train)),
        peer=timed(lambda: run(training(tenth, output)), rounds=1).per(count_tokens(tenth)),
    )
    assert ng.load(output).ngram_counts < ng.load(budgeted[2], verify=False).ngram_counts


def test_two_workers(compare, corpus, workspace, budgeted):
    output = workspace / "distributed.ngm"

    def on_workers(count):
        settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=count, **settings) as cluster, Client(cluster) as client:
            options = {"output": output, "memory": BUDGET, "executor": client}
            seconds = timed(lambda: ng.train(corpus.train, ORDER, **options).order, rounds=1)
        assert filecmp.cmp(output, budgeted[2], shallow=False)
        output.unlink()
        return seconds

    compare(
        "two one-thread Dask workers",
        "one such worker",
        Faster(1.6),
        ours=on_workers(2),
        peer=on_workers(1),
    )
