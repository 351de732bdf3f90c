import pytest
from osgeo import ogr, osr
from qgis.core import QgsFeatureRequest

from shiftfit.adapters.crs import vertical_part
from shiftfit.adapters.features import VectorSource
from shiftfit.adapters.file_location import FileLocation
from support.layers import memory_layer, save


@pytest.fixture
def layer():
    return memory_layer("Point?crs=EPSG:3067&field=n:int", [(f"POINT({n} 2)", n) for n in range(5)])


def numbers(source):
    with source.features() as features:
        return [feature["n"] for feature in features]


def test_a_file_is_read_after_its_layer_is_gone(layer, tmp_path):
    source = VectorSource.open(FileLocation(save(layer, tmp_path / "a.gpkg", "marks"), "marks"))
    assert (source.name, source.count, source.frame.code) == ("marks", 5, "EPSG:3067")
    assert (source.storage, source.is_whole_file) == ("GPKG", True)
    assert numbers(source) == [0, 1, 2, 3, 4]


def test_a_selection_comes_in_the_order_of_the_layer(layer):
    source = VectorSource.of(layer, QgsFeatureRequest().setFilterFids([4, 2, 5]))
    assert source.is_narrowed and source.count == 3 and numbers(source) == [1, 3, 4]


@pytest.mark.parametrize("driver", ["GPKG", "ESRI Shapefile"])
def test_the_vertical_part_of_a_crs_without_a_code_is_kept(driver, tmp_path):
    reference, path = (
        osr.SpatialReference(),
        tmp_path / f"a.{'gpkg' if driver == 'GPKG' else 'shp'}",
    )
    reference.SetFromUserInput("EPSG:3879+5717")
    dataset = ogr.GetDriverByName(driver).CreateDataSource(str(path))
    dataset.CreateLayer("a", reference, ogr.wkbPoint25D)
    del dataset
    assert vertical_part(VectorSource.open(FileLocation(path)).frame).code == "EPSG:5717"
