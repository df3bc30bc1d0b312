"""`nextgram.kenlm` and KenLM's commands, against the real ones on KenLM's probing model."""

import numpy as np
import pytest

import kenlm
import nextgram as ng

from .agreement import assert_same_arpa, assert_same_scores
from .conftest import ORDER
from .kenlm_tools import number_after
from .measure import nextgram, run
from .table import Faster


@pytest.fixture(scope="module")
def our_model(model_file):
    return ng.kenlm.Model(str(model_file))


def test_score(compare, our_model, kenlm_model, texts, token_count):
    ours, theirs = compare(
        "`Model.score`",
        "the real module",
        Faster(2.5),
        ours=lambda: [our_model.score(text) for text in texts],
        peer=lambda: [kenlm_model.score(text) for text in texts],
        per=token_count,
    )
    assert_same_scores(ours, theirs)


def test_full_scores(compare, our_model, kenlm_model, texts, token_count):
    # It keeps one sentence in a hundred, or the garbage collector would be timed too.
    def loop(model):
        for text in texts:
            list(model.full_scores(text))
        return np.array([entry for text in texts[::100] for entry in model.full_scores(text)])

    ours, theirs = compare(
        "`list(Model.full_scores(...))`",
        "the real module",
        Faster(2),
        ours=lambda: loop(our_model),
        peer=lambda: loop(kenlm_model),
        per=token_count,
    )
    assert_same_scores(ours[:, 0], theirs[:, 0])
    assert np.array_equal(ours[:, 1:], theirs[:, 1:])


def test_base_score(compare, our_model, kenlm_model, texts, token_count):
    sentences = [[*text.split(), "</s>"] for text in texts]

    def loop(module, model):
        totals = []
        for words in sentences:
            state, total = module.State(), 0.0
            model.BeginSentenceWrite(state)
            for word in words:
                after = module.State()
                total += model.BaseScore(state, word, after)
                state = after
            totals.append(total)
        return totals

    ours, theirs = compare(
        "`BaseScore` with a new `State` per word",
        "the real module",
        Faster(1.5),
        ours=lambda: loop(ng.kenlm, our_model),
        peer=lambda: loop(kenlm, kenlm_model),
        per=token_count,
    )
    assert_same_scores(ours, theirs)


def test_query(compare, model_file, tools, kenlm_files, corpus):
    ours, theirs = compare(
        "`nextgram query`, whole process",
        "`query`",
        Faster(2),
        ours=lambda: run(nextgram("query", model_file), stdin=corpus.test).stdout,
        peer=lambda: run(tools.command("query", kenlm_files.probing), stdin=corpus.test).stdout,
    )
    assert ours.count(b"\t") == theirs.count(b"\t")
    for label in ("including OOVs:", "excluding OOVs:", "\nOOVs:", "Tokens:"):
        assert number_after(label, ours[-200:]) == pytest.approx(number_after(label, theirs[-200:]))


def test_lmplz(compare, lmplz_text, kenlm_training, workspace, long_rounds):
    output = workspace / "lmplz.arpa"
    flags = ["-o", ORDER, "-S", "1G", "--text", lmplz_text, "--arpa", output, "-T", workspace]
    compare(
        "`nextgram lmplz -S 1G`",
        "`lmplz -S 1G`",
        Faster(2),
        ours=lambda: run(nextgram("lmplz", *flags)),
        peer=kenlm_training.lmplz,
        rounds=long_rounds,
        setup=lambda: output.unlink(missing_ok=True),
    )
    assert_same_arpa(output, kenlm_training.files.arpa)
