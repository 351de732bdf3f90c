import pytest
from hypothesis import HealthCheck, settings

from tools.session import ROOT, SHARED, register_package, start_qgis

register_package()
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def qgis():
    return start_qgis()[0]


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"the public control is not in {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """A profile in which the plugin is installed from its ZIP."""
    from support.commands import Installation

    return Installation(tmp_path_factory.mktemp("profile"))


@pytest.fixture(autouse=True)
def _in_qgis(request):
    """Tests of the adapters and the algorithms run in QGIS, and may leave no scratch files."""
    if not {"adapters", "algorithms"} & set(request.path.relative_to(ROOT).parts):
        yield
        return
    request.getfixturevalue("qgis")
    folder = request.getfixturevalue("tmp_path")
    yield
    assert not list(folder.rglob(".shiftfit-*")), "a scratch folder was left behind"
