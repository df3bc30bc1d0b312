"""The other suffix-array indexes, built from the same ids."""

import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from fastgram.engine import GramEngine
from infini_gram import indexing
from infini_gram.engine import InfiniGramEngine

from .corpora import SEPARATOR

THREADS = 2
END_OF_TEXT = 50256  # how infini-gram and fast-gram report a separator

os.environ.setdefault("RAYON_NUM_THREADS", str(THREADS))
# The package would import transformers for this helper.
sys.modules["tokengrams.utils.tokenize_hf_dataset"] = SimpleNamespace(tokenize_hf_dataset=None)

import tokengrams  # noqa: E402


class IndexPeers:
    """All of them read one file of ids, in which a separator opens each document."""

    def __init__(self, ids: np.ndarray, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        self._tokens = folder / "tokenized.0"
        opened = np.insert(ids, 0, SEPARATOR)
        opened.tofile(self._tokens)
        starts = np.flatnonzero(opened == SEPARATOR) * opened.itemsize
        starts.astype(np.uint64).tofile(folder / "offset.0")

    def build_tokengrams(self) -> tokengrams.MemmapIndex:
        table = self.folder / "suffixes.bin"
        table.unlink(missing_ok=True)
        return tokengrams.MemmapIndex.build(str(self._tokens), str(table), 1 << 16)

    def build_infinigram(self) -> None:
        (self.folder / "table.0").unlink(missing_ok=True)
        folder, before = str(self.folder), os.getcwd()
        arguments = SimpleNamespace(
            save_dir=folder,
            temp_dir=folder,
            worker_id=0,
            workers=1,
            shards=1,
            mem=8,
            cpus=THREADS,
            token_width=2,
        )
        try:
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                indexing.build_sa(arguments)
        finally:
            os.chdir(before)

    def infinigram_bytes(self) -> int:
        """Without its table of documents, which we count in ours."""
        return self._tokens.stat().st_size + (self.folder / "table.0").stat().st_size

    def infinigram(self) -> InfiniGramEngine:
        return InfiniGramEngine(str(self.folder), eos_token_id=END_OF_TEXT)

    def fastgram(self) -> GramEngine:
        """It reads infini-gram's index."""
        return GramEngine(str(self.folder), eos_token_id=END_OF_TEXT, threads=1)
