import pytest

from odd_models import KINDS, every_kind


@pytest.fixture(scope="session")
def kinds():
    return every_kind()


@pytest.fixture(params=KINDS)
def kind(request, kinds):
    """A model of each kind, and contexts for it."""
    return kinds[request.param]
