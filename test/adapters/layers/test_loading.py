import pytest
from qgis.core import QgsLayerTreeRegistryBridge, QgsProcessingOutputLayerDefinition, QgsProject

from support.layers import MEMORY, Log, write_pairs
from support.truth import control


@pytest.fixture
def project():
    QgsProject.instance().clear()
    yield QgsProject.instance()
    QgsProject.instance().clear()


def fit_and_load(project, folder, sinks=(MEMORY,) * 3, **settings):
    import processing

    outputs = {
        name: QgsProcessingOutputLayerDefinition(str(sink), project)
        for name, sink in zip(("SCORES", "HULL", "RESIDUALS"), sinks)
    }
    table = str(write_pairs(folder / "in.csv", *control(12, degree=1)))
    parameters = {"INPUT": table, "UNIT": "m", **settings, **outputs}
    return processing.runAndLoadResults("shiftfit:fit", parameters, feedback=Log())


def test_each_fit_gets_a_group_named_after_it_and_the_earlier_ones_are_hidden(project, tmp_path):
    own = project.layerTreeRoot().addGroup("Mine")
    results = [fit_and_load(project, tmp_path, KIND=kind) for kind in (1, 3, 4)]
    groups = {group.name(): group for group in project.layerTreeRoot().findGroups()}
    titles = [f"{r['MODEL_NAME']}, {r['EXPECTED_RMSE']:#.3g} m" for r in results]
    assert set(groups) == {"Mine", *titles} and len(project.mapLayers()) == 9
    assert [groups[title].isVisible() for title in titles] == [False, False, True]
    assert own.isVisible()
    for title in titles:
        assert [node.name() for node in groups[title].children()] == ["Residuals", "Hull", "Scores"]


def test_a_rerun_to_the_same_files_leaves_no_empty_group(project, tmp_path):
    files = [tmp_path / name for name in ("s.gpkg", "h.gpkg", "r.gpkg")]
    fit_and_load(project, tmp_path, files, KIND=1)
    fit_and_load(project, tmp_path, files, KIND=3)
    groups = project.layerTreeRoot().findGroups()
    assert all(len(group.children()) == 3 for group in groups)
    (shown,) = [group for group in groups if group.isVisible()]
    assert shown.name().startswith("helmert")


def test_moved_data_does_not_stay_in_a_group_that_the_next_fit_hides(project, tmp_path):
    import processing

    model, root = fit_and_load(project, tmp_path)["MODEL"], project.layerTreeRoot()
    (group,), bridge = root.findGroups(), project.layerTreeRegistryBridge()
    output = QgsProcessingOutputLayerDefinition(MEMORY, project)
    job = {"INPUT": group.children()[0].layer(), "MODEL": model, "OUTPUT": output}
    bridge.setLayerInsertionPoint(QgsLayerTreeRegistryBridge.InsertionPoint(group, 0))
    processing.runAndLoadResults("shiftfit:transformvector", job, feedback=Log())
    bridge.setLayerInsertionPoint(QgsLayerTreeRegistryBridge.InsertionPoint(root, 0))
    assert [len(node.children()) for node in root.children()] == [0, 3]
