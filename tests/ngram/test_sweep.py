"""`sweep`."""

import pandas as pd
import pytest

import nextgram as ng


def test_each_trial_is_a_model_trained_alone(ptb):
    result = ng.sweep(iter(ptb["valid"]), 0.2, orders=[3, 1], seed=4, min_count=2)
    train, held_out = ng.split(ptb["valid"], 0.2, seed=4)
    assert len(result) == 12
    for trial in result:
        lm = ng.train(train, trial.order, smoothing=trial.smoothing, min_count=2)
        assert trial.perplexity == lm.evaluate(held_out).perplexity
        assert trial.ngrams == sum(lm.ngram_counts)
    assert (result.best.order, result.best.smoothing) == (3, "modified-kneser-ney")
    assert pd.DataFrame(result).perplexity.min() == result.best.perplexity
    lines = [line for line in str(result).splitlines() if line]
    assert lines[0].split() == ["order", "1", "3"]
    assert lines[-2].split()[::2] == ["modified-kneser-ney", f"{result.best.perplexity:.2f}"]


def test_stupid_backoff_is_marked_and_cannot_win(ptb):
    counts, names = ng.count(ptb["valid"], 2), ["stupid-backoff", "laplace"]
    with pytest.warns(ng.NextgramWarning, match="not normalised"):
        result = ng.sweep(counts, iter(ptb["test"]), smoothings=names)
    assert [trial.order for trial in result] == [1, 1, 2, 2]
    assert result.best.smoothing == "laplace"
    assert "stupid-backoff (not normalised)" in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"orders": 3}, r"such as \[3\]"),
        ({"orders": []}, "is empty"),
        ({"orders": [0]}, "order must be"),
        ({"smoothings": "katz"}, "must be a list"),
        ({"smoothings": ["kats"]}, "no smoothing"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ng.NextgramError, match=message):
        ng.sweep(["a b", "b c"], **options)


def test_counts_cannot_be_split():
    with pytest.raises(ng.InputError, match="give held_out a corpus"):
        ng.sweep(ng.count(["a b"], 2))
