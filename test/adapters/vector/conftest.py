import pytest

from support.layers import frames, saved
from support.truth import exact_model


@pytest.fixture
def model(tmp_path):
    return saved(exact_model(3, frames=frames()), tmp_path)
