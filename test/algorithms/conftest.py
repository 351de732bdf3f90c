import pytest


@pytest.fixture(autouse=True)
def _in_qgis(qgis, tmp_path):
    yield
    assert not list(tmp_path.rglob(".shiftfit-*")), "a scratch folder was left behind"
