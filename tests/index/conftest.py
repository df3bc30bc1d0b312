import itertools

import numpy as np
import pytest

import nextgram as ng


@pytest.fixture
def folder(tmp_path):
    """Gives a new path for an index each time it is called."""
    numbers = itertools.count()
    return lambda: tmp_path / f"{next(numbers)}.ngi"


@pytest.fixture
def index_of(folder):
    """Indexes documents of ids."""

    def build(documents, separator=-1, dtype=np.int64, **options):
        ids = [separator, *(id for document in documents for id in [*document, separator])]
        return ng.Index.from_tokens(np.array(ids, dtype), folder(), separator, **options)

    return build


@pytest.fixture(scope="session")
def ptb_index(ptb, tmp_path_factory):
    """The Penn Treebank's validation text, in three shards."""
    path = tmp_path_factory.mktemp("index") / "ptb.ngi"
    return ng.Index.build(ptb["valid"], path, shard_tokens=30_000)
