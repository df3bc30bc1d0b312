import contextlib
import json
import random
import shutil
from pathlib import Path

import pytest

import nextgram as ng

FILES = ["manifest.json", "00000.catalog", "00000.shard"]


@pytest.fixture
def path(ptb, folder):
    texts = [text for line in ptb["valid"][:60] for text in (line, "")]
    return Path(ng.Index.build(texts, folder()).path)


def replace(file, data):
    file.unlink()
    file.write_bytes(data)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.99])
def test_a_truncated_file_is_named(path, name, kept):
    data = (path / name).read_bytes()
    replace(path / name, data[: int(len(data) * kept)])
    with pytest.raises(ng.FormatError, match=name):
        ng.Index.open(path)


@pytest.mark.parametrize("name", FILES)
def test_verify_finds_any_flipped_bit(path, name):
    data = (path / name).read_bytes()
    for at in random.Random(0).sample(range(len(data)), 100):
        replace(path / name, data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        with pytest.raises(ng.FormatError, match=name):
            ng.Index.open(path).verify()


@pytest.mark.parametrize(("name", "least_answered"), [("00000.catalog", 1), ("00000.shard", 50)])
def test_damage_never_crashes_a_query(ptb, path, name, least_answered):
    data, rng, answered = (path / name).read_bytes(), random.Random(0), 0
    texts = ["", "the", "of the", "<s> the", *ptb["valid"][:6]]
    for _ in range(150):
        at, size = rng.randrange(len(data)), rng.choice([1, 8, 200, 2000])
        noise = rng.choice([rng.randbytes(size), bytes(size), b"\xff" * size])
        replace(path / name, data[:at] + noise + data[at + size :])
        with contextlib.suppress(ng.FormatError):
            ix = ng.Index.open(path)
            ix.count_batch(texts), ix.next_counts_batch(texts), ix.infinigram_batch(texts)
            ix.search_batch(texts, None), ix.search(all_of=["the", "of"]), ix.document(20)
            ix.overlap(texts, 3, exact=True), ix.overlap(texts, 3)
            ix.model().score_batch(texts), ix.model()._next_log10_probs([(3,)])
            answered += 1
    assert answered >= least_answered


def test_a_missing_or_foreign_shard(path, folder):
    shutil.copy(Path(ng.Index.build(["other"], folder()).path) / "00000.shard", path)
    with pytest.raises(ng.FormatError, match="another index"):
        ng.Index.open(path)
    (path / "00000.shard").unlink()
    with pytest.raises(FileNotFoundError, match=r"00000\.shard"):
        ng.Index.open(path)


def test_a_newer_version(path):
    manifest = json.loads((path / "manifest.json").read_text())
    (path / "manifest.json").write_text(json.dumps(manifest | {"version": 2}))
    with pytest.raises(ng.FormatError, match="upgrade"):
        ng.Index.open(path)


def test_a_damaged_index_can_be_built_again(path):
    replace(path / "manifest.json", b"")
    assert ng.Index.build(["new"], path).count("new") == 1
    assert len(list(path.iterdir())) == 3


def test_what_is_no_index(tmp_path):
    with pytest.raises(FileNotFoundError, match="no such folder"):
        ng.Index.open(tmp_path / "missing")
    with pytest.raises(ng.FormatError, match="not an index"):
        ng.Index.open(tmp_path)
