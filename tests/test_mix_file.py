import json

import numpy as np
import pytest

import nextgram as ng

TEXTS = ["a b c", "c d", "z"]


@pytest.fixture
def folder(tmp_path):
    """Two models, and mixed.json beside them."""
    folder = tmp_path / "models"
    folder.mkdir()
    ng.train(["a b c", "b c"], order=3).save(folder / "one.ngm")
    ng.train(["c d", "d d e"], order=2).save(folder / "twö.ngm")
    ng.mix(members(folder), [0.1, 0.7]).save(folder / "mixed.json")
    return folder


def members(folder):
    return [ng.load(folder / "one.ngm"), ng.load(folder / "twö.ngm")]


def test_a_saved_mix_moves_with_its_folder(folder):
    one, two = members(folder)
    nested = ng.mix([ng.mix([one, two], [0.1, 0.7]), one], [1, 2])
    nested.save(folder / "nested.json")
    moved = ng.load(folder.rename(folder.with_name("elsewhere")) / "nested.json")
    assert moved.weights == nested.weights
    assert np.array_equal(moved.score_batch(TEXTS), nested.score_batch(TEXTS))


def test_a_neural_member(folder):
    net = ng.neural.train(TEXTS * 20, arch="rnn", dim=8, max_steps=2)
    net.save(folder / "net.safetensors")
    mixed = ng.mix([ng.load(folder / "net.safetensors"), *members(folder)], tune_on=TEXTS)
    mixed.save(folder / "with-net.json")
    loaded = ng.load(folder / "with-net.json")
    assert loaded.score_batch(TEXTS) == pytest.approx(mixed.score_batch(TEXTS))
    assert loaded.next_probs("c").sum() == pytest.approx(1, abs=1e-5)
    assert loaded.generate(seed=1) == mixed.generate(seed=1)


def test_a_file_written_by_hand(folder):
    members = [{"path": "one.ngm", "weight": 1}, {"path": "twö.ngm", "weight": 7}]
    content = {"members": members, "version": 1, "format": "nextgram-mix"}
    text = json.dumps(content, indent=16, ensure_ascii=False).replace("\n", "\r\n")
    (folder / "typed").write_text("\n" + text, encoding="utf-8-sig")
    assert ng.load(folder / "typed").weights == (0.125, 0.875)


def test_a_changed_or_missing_member_is_named(folder):
    ng.train(["x"]).save(folder / "one.ngm")
    with pytest.raises(ng.FormatError, match=r"mixed\.json: one\.ngm has changed"):
        ng.load(folder / "mixed.json")
    (folder / "one.ngm").unlink()
    with pytest.raises(FileNotFoundError, match=r"mixed\.json: .*one\.ngm"):
        ng.load(folder / "mixed.json")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "newer"),
        ('"weight"', '"wait"', "lacks 'weight'"),
        ("0.1", "-1", "0 or more"),
        ("0.1", "0,1", "not a valid mix"),
        ('"one.ngm"', "1", "not a valid mix"),
        ('"one.ngm"', '"mixed.json"', "is a mix"),
    ],
)
def test_a_broken_file(folder, old, new, message):
    path = folder / "mixed.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ng.NextgramError, match=message):
        ng.load(path)


def test_what_cannot_be_saved_leaves_no_file(folder):
    with pytest.raises(ng.InputError, match=r"has none; save it"):
        ng.mix([ng.train(["a"])]).save(folder / "new.json")
    with pytest.raises(ng.InputError, match="merge"):
        ng.mix(members(folder)).save(folder / "new.ngm")
    assert not list(folder.glob("*new*"))


def test_a_mix_keeps_the_tokenizer_of_kenlm_binaries(folder):
    members(folder)[0].save(folder / "one.bin", format="kenlm")
    binary = ng.load(folder / "one.bin", tokenizer="word", lowercase=True)
    ng.mix([binary, binary]).save(folder / "binaries.json")
    assert ng.load(folder / "binaries.json").score("A B,c") == pytest.approx(
        binary.score("a b , c")
    )
    with pytest.raises(ng.InputError, match="holds its own tokenizer"):
        ng.load(folder / "binaries.json", tokenizer="char")
