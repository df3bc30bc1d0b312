import numpy as np
import pytest
from hypothesis import given

import nextgram as ng
from reference import backoff, strategies


def quantised(lm, folder, bits):
    lm.save(folder / "small.ngm", quantize=bits)
    return ng.load(folder / "small.ngm")


@given(strategies.arbitrary_models(), strategies.queries)
def test_few_distinct_values_stay_exact(vector_variant, tmp_path, model, texts):
    order, table = model
    (tmp_path / "model.arpa").write_text(backoff.write_arpa(table, order))
    lm = quantised(ng.load(tmp_path / "model.arpa"), tmp_path, 8)
    for tokens in [*texts, *([word for word in ngram if "s>" not in word] for ngram in table)]:
        expected = [score for score, _ in backoff.score_tokens(table, order, tokens)]
        assert lm.score_tokens(tokens).log10_probs.tolist() == expected


@pytest.mark.parametrize(("bits", "tolerance"), [(4, 0.02), (8, 0.002), (16, 1e-5)])
def test_real_model_keeps_its_ngrams_and_perplexity(lm, ptb, tmp_path, bits, tolerance):
    small = quantised(lm, tmp_path, bits)
    assert (small.store, small.vocab) == ("packed-trie", lm.vocab)
    text = " ".join(ptb["test"] + ptb["valid"])
    assert np.array_equal(
        small.score_tokens(text).ngram_lengths, lm.score_tokens(text).ngram_lengths
    )
    expected = lm.evaluate(ptb["test"]).perplexity
    assert small.evaluate(ptb["test"]).perplexity == pytest.approx(expected, rel=tolerance)


def test_export_lists_the_rounded_values(lm, tmp_path):
    small = quantised(lm, tmp_path, 8)
    assert small.nbytes < 0.5 * lm.nbytes
    tables = []
    for model in (lm, small):
        model.save(tmp_path / "model.arpa")
        tables.append(backoff.read_arpa((tmp_path / "model.arpa").read_text()))
    exact, rounded = tables
    assert exact.keys() == rounded.keys()
    assert np.abs(np.subtract(list(exact.values()), list(rounded.values()))).max() < 0.1
    assert len({prob for ngram, (prob, _) in rounded.items() if len(ngram) == 3}) <= 256


def test_impossible_events_stay_impossible(tmp_path):
    small = quantised(ng.train(["a b", "a c"], 2, smoothing="mle"), tmp_path, 2)
    assert small.score("a b") == pytest.approx(np.log10(0.5))
    assert small.score("b a") == -np.inf


@pytest.mark.parametrize(("name", "bits"), [("a.ngm", 1), ("a.ngm", 17), ("a.arpa", 8)])
def test_refusals(lm, tmp_path, name, bits):
    with pytest.raises(ng.InputError, match="quanti"):
        lm.save(tmp_path / name, quantize=bits)
    assert not list(tmp_path.iterdir())
