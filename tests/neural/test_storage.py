"""Saving and loading neural models."""

import copy
import json
import pickle

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import nextgram as ng
from nextgram.neural import storage
from nextgram.neural.architectures import ARCHITECTURES


@pytest.fixture
def saved(small, tmp_path):
    small("transformer").save(path := tmp_path / "model.safetensors")
    return path


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_a_model_comes_back_the_same(small, texts, tmp_path, arch):
    net = small(arch)
    net.save(tmp_path / "any name")
    for twin in (
        ng.load(tmp_path / "any name"),
        pickle.loads(pickle.dumps(net)),
        copy.deepcopy(net),
    ):
        assert (twin.config, twin.vocab) == (net.config, net.vocab)
        np.testing.assert_array_equal(twin.score_batch(texts), net.score_batch(texts))


@pytest.mark.parametrize("tokenizer", ["word", "byte"])
def test_the_file_holds_the_tokenizer_and_may_be_compressed(train_small, tmp_path, tokenizer):
    net = train_small(corpus=["Café, naïve!"], tokenizer=tokenizer, lowercase=True, dim=np.int64(8))
    net.save(tmp_path / "model.safetensors.gz")
    loaded = ng.load(tmp_path / "model.safetensors.gz")
    assert loaded.score("CAFÉ!") == net.score("café!")
    with pytest.raises(ng.InputError, match="cannot take another"):
        ng.load(tmp_path / "model.safetensors.gz", tokenizer="char")


def test_any_safetensors_reader_gets_the_weights(small, saved):
    np.testing.assert_array_equal(load_file(saved)["embeddings"], small("transformer").embeddings)


def test_damage_gives_a_clear_error(saved):
    content, random = saved.read_bytes(), np.random.default_rng(0)
    for place in random.integers(len(content), size=40):
        flipped = content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]
        for damaged in (flipped, content[:place]):
            saved.write_bytes(damaged)
            with pytest.raises(ng.FormatError, match=r"model\.safetensors"):
                ng.load(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2; upgrade"),
        ({"layers": 5}, r"layers\.2.* not missing"),
        ({"context": 9}, r"positions should be float32 of shape \(9, 16\)"),
        ({"vocab_size": 4}, "vocabulary does not fit"),
        ({"heads": 0}, "heads must be"),
        ({"arch": "masked"}, "mask_id"),
    ],
)
def test_a_description_that_does_not_fit(saved, change, message):
    tensors = load_file(saved)
    del tensors["nextgram.checksum"]
    description = json.loads(tensors.pop("nextgram.description").tobytes())
    (description if "version" in change else description["config"]).update(change)
    saved.write_bytes(storage.pack("neural model", description, tensors))
    with pytest.raises(ng.FormatError, match=message):
        ng.load(saved)


def test_other_safetensors_files_are_told_apart(train_small, tmp_path):
    save_file({"wte.weight": np.ones(3)}, tmp_path / "foreign")
    with pytest.raises(ng.FormatError, match="give its whole folder"):
        ng.load(tmp_path / "foreign")
    train_small(checkpoint=tmp_path / "run", max_steps=1)
    with pytest.raises(ng.FormatError, match="a training checkpoint, not a neural model"):
        ng.load(tmp_path / "run")


def test_arpa_is_refused(small, tmp_path):
    with pytest.raises(ng.InputError, match="ARPA cannot hold"):
        small("lstm").save(tmp_path / "model.arpa.gz")
    assert not list(tmp_path.iterdir())
