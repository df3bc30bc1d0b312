"""Writing over a mapped file in place, as cp does."""

import multiprocessing
import shutil
import subprocess
import sys

import pytest

import nextgram as ng

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has leases")


@pytest.mark.parametrize("format", ["ngm", "kenlm"])
@pytest.mark.parametrize("command", ["cp other model", ": > model"])
def test_a_model_keeps_its_scores(lm, ptb, tmp_path, format, command):
    lm.save(tmp_path / "model", format=format)
    ng.train(ptb["test"][:500], order=2).save(tmp_path / "other", format=format)
    mapped = ng.load(tmp_path / "model")
    before = mapped.score_batch(ptb["test"]).tolist()
    subprocess.run(command, shell=True, cwd=tmp_path, check=True, timeout=20)
    assert (tmp_path / "model").stat().st_size < mapped.nbytes
    assert mapped.score_batch(ptb["test"]).tolist() == before
    mapped.verify()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_keeps_them_too(lm, model_path, tmp_path):
    path = shutil.copy(model_path, tmp_path)
    mapped = ng.load(path)
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()

    def serve():
        theirs.send("ready")
        theirs.send(mapped.score(theirs.recv()))

    worker = context.Process(target=serve, daemon=True)
    worker.start()
    ours.recv()
    open(path, "wb").close()
    ours.send("the stock market")
    worker.join(20)
    assert worker.exitcode == 0
    assert ours.recv() == mapped.score("the stock market") == lm.score("the stock market")


def test_an_index_keeps_its_counts(ptb, tmp_path):
    index = ng.Index.build(ptb["valid"], tmp_path / "index")
    before = index.count("of the")
    for path in (tmp_path / "index").iterdir():
        path.write_bytes(b"")
    assert index.count("of the") == before > 0
