"""Commands say so when their figures are not what they seem."""

import pytest

import nextgram as ng

pytestmark = pytest.mark.filterwarnings("always::nextgram.NextgramWarning", "ignore:.*fallback")


@pytest.mark.parametrize("command", ["score", "surprisal"])
def test_a_model_of_pieces_without_its_tokenizer(run, tmp_path, command):
    ng.train(["▁the ▁cat s ▁sat"], output=tmp_path / "model.arpa")
    assert "--tokenizer" in run(command, tmp_path / "model.arpa", stdin="the cats sat").stderr
    assert not run(command, tmp_path / "model.arpa", stdin="▁the ▁cat s").stderr


def test_scores_that_are_no_probabilities(run, tmp_path):
    ng.neural.train(["a b c"], arch="masked", dim=8, max_steps=1).save(tmp_path / "masked")
    ng.train(["a b c"], smoothing="stupid-backoff", output=tmp_path / "stupid")
    assert "pseudo-log-likelihoods" in run("score", tmp_path / "masked", stdin="a b").stderr
    assert "not true probabilities" in run("score", tmp_path / "stupid", stdin="a b").stderr
