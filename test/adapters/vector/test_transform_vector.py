import json

import numpy as np
import pytest
from osgeo import gdal, ogr
from qgis.core import (
    Qgis,
    QgsGeometry,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QByteArray, QDate, QDateTime, Qt

from shiftfit.adapters.compat import WRITES_ARROW
from support.layers import (
    MEMORY,
    Log,
    column,
    frames,
    memory_layer,
    opened,
    records,
    run,
    save,
    saved,
    vertices,
)
from support.truth import ORIGIN, bend, exact_model, height, height_model, inside

A, B, C, D = (
    f"{x} {y}"
    for x, y in (ORIGIN + np.array([(100, 100), (900, 150), (800, 900), (150, 700)])).tolist()
)
FAR = f"{ORIGIN[0] + 1030} {ORIGIN[1] + 500}"
SHAPES = {
    "Point": [f"POINT({A})", None, "POINT EMPTY"],
    "MultiPointZM": [f"MULTIPOINT ZM(({A} 1 2),({B} 3 4))"],
    "LineStringM": [f"LINESTRING M({A} 5,{B} 6)"],
    "LineString": ["LINESTRING EMPTY", f"LINESTRING({A},{A})"],
    "MultiLineStringZ": [f"MULTILINESTRING Z(({A} 1,{B} 2),({C} 3,{D} 4,{A} 5))"],
    "Polygon": [f"POLYGON(({A},{C},{B},{D},{A}))", f"POLYGON(({A},{B},{C},{A}),({D},{B},{C},{D}))"],
    "CompoundCurve": [f"COMPOUNDCURVE(CIRCULARSTRING({A},{B},{C}),({C},{D}))"],
    "MultiSurface": [f"MULTISURFACE(CURVEPOLYGON(CIRCULARSTRING({A},{B},{C},{D},{A})))"],
    "GeometryCollection": [
        f"GEOMETRYCOLLECTION(POINT({A}),GEOMETRYCOLLECTION(LINESTRING({B},{C})))"
    ],
}


@pytest.fixture(params=["features", "columns"])
def move(request, tmp_path):
    """Run a layer through one of the two routes."""

    def through(layer, model, suffix=".gpkg", **parameters):
        log, by_column = Log(), request.param == "columns"
        source = save(layer, tmp_path / f"in{suffix}") if by_column else layer
        output = tmp_path / f"out{suffix}"
        result = run("transformvector", log, INPUT=source, MODEL=model, OUTPUT=output, **parameters)
        assert ("Arrow" in log.text) == (by_column and WRITES_ARROW)
        return result

    return through


def layer_of(kind, shapes, crs="EPSG:2393"):
    return memory_layer(f"{kind}?crs={crs}&field=n:int", [(wkt, n) for n, wkt in enumerate(shapes)])


def outlines(output):
    """Each geometry's WKT without its numbers."""
    features = opened(output).getFeatures()
    return ["".join(c for c in f.geometry().asWkt() if c not in "0123456789.-") for f in features]


@pytest.mark.parametrize("kind", SHAPES)
def test_every_geometry_type_survives(kind, move, model):
    layer = layer_of(kind, SHAPES[kind])
    output = move(layer, model)["OUTPUT"]
    before, after = vertices(layer), vertices(output)
    assert outlines(output) == outlines(layer)
    assert after[:, :2] == pytest.approx(bend(before[:, :2], 3), abs=1e-7, nan_ok=True)
    assert np.array_equal(after[:, 2:], before[:, 2:], equal_nan=True)
    package = ogr.Open(output)
    assert package.GetLayer(0).GetSpatialRef().GetAuthorityCode(None) == "3067"


@pytest.mark.parametrize("suffix", [".gpkg", ".fgb", ".shp"])
def test_attributes_nulls_and_order_survive(suffix, move, model, tmp_path):
    fields = (
        "field=big:long&field=name:string(20)&field=area:double&field=day:date&field=outside:int"
    )
    rows = [
        (f"POINT({x} {y})", 2**31 + n, f"Å'{n}", n / 4, QDate(2020, 1, 1 + n % 28), n)
        if n % 3
        else (f"POINT({x} {y})", *[None] * 5)
        for n, (x, y) in enumerate(inside(200).tolist())
    ]
    layer = memory_layer(f"Point?crs=EPSG:2393&{fields}", rows)
    output = opened(move(layer, model, suffix, OUTSIDE=2)["OUTPUT"])
    plain = opened(save(layer, tmp_path / f"plain{suffix}"))
    assert records(output) == [{**record, "outside_": 0} for record in records(plain)]
    # QGIS's own writer widens the whole numbers of a shapefile, so either type is right.
    for field, own in zip(
        layer.fields(), (output.fields().field(name) for name in layer.fields().names())
    ):
        assert own.type() in (field.type(), plain.fields().field(field.name()).type())


def test_booleans_and_times_survive(move, model):
    # QGIS 3.22 itself writes neither fractions of a second nor time zones.
    text = "2021-03-04T05:06:07" + ".089Z" * (Qgis.QGIS_VERSION_INT >= 34400)
    moment = QDateTime.fromString(text, Qt.DateFormat.ISODateWithMs)
    rows = [
        (f"POINT({A})", True, moment),
        (f"POINT({B})", False, None),
        (f"POINT({C})", None, None),
    ]
    layer = memory_layer("Point?crs=EPSG:2393&field=ok:boolean&field=at:datetime", rows)
    output = move(layer, model)["OUTPUT"]
    assert (column(output, "ok"), column(output, "at")[:2]) == ([True, False, None], [moment, None])


@pytest.mark.parametrize("destination", ["out.gpkg", "out.shp"])
def test_feature_ids_with_gaps_are_kept(destination, model, tmp_path):
    layer = memory_layer(
        "Point?crs=EPSG:2393&field=fid:long", [(f"POINT({A})", 4), (f"POINT({B})", 90)]
    )
    result = run(
        "transformvector",
        INPUT=save(layer, tmp_path / "in.gpkg"),
        MODEL=model,
        OUTPUT=tmp_path / destination,
    )
    assert column(result["OUTPUT"], "fid") == [4, 90]


@pytest.mark.parametrize("from_file", [False, True])
def test_a_repeated_fid_field_and_shapefile_parts_reach_a_geopackage(from_file, model, tmp_path):
    shapes = [f"MULTILINESTRING(({A},{B}))", None, f"MULTILINESTRING(({A},{B}),({C},{D}))"]
    layer = memory_layer(
        "MultiLineString?crs=EPSG:2393&field=n:int&field=fid:int",
        [(s, n, 9 - n % 2) for n, s in enumerate(shapes)],
    )
    source = save(layer, tmp_path / "in.shp") if from_file else layer
    output = run("transformvector", INPUT=source, MODEL=model, OUTPUT=tmp_path / "out.gpkg")[
        "OUTPUT"
    ]
    assert (column(output, "n"), column(output, "fid")) == ([0, 1, 2], [9, 8, 9])
    assert outlines(output) == outlines(layer) and QgsWkbTypes.isMultiType(opened(output).wkbType())


def test_equal_vertices_stay_equal_across_batches(move, model):
    places = [f"{x} {y}" for x, y in inside(21_001).tolist()]
    moved = vertices(
        move(
            layer_of("LineString", [f"LINESTRING({a},{b})" for a, b in zip(places, places[1:])]),
            model,
        )["OUTPUT"]
    )
    assert (moved[1:-1:2, :2] == moved[2::2, :2]).all()


STRADDLING = [f"LINESTRING({A},{B})", f"LINESTRING({A},{FAR})", None, f"LINESTRING({C},{D})"]


def test_stop_says_how_many_and_how_far_and_writes_nothing(move, model, tmp_path):
    with pytest.raises(
        QgsProcessingException, match=r"1 of 4 features, by up to 30\.0 m.*BUFFER.*skip"
    ):
        move(layer_of("LineString", STRADDLING), model)
    assert not (tmp_path / "out.gpkg").exists()


def test_skip_sends_whole_features_unchanged_to_skipped(move, model):
    result = move(layer_of("LineString", STRADDLING), model, OUTSIDE=1, SKIPPED=MEMORY)
    assert (column(result["OUTPUT"], "n"), result["OUTSIDE_COUNT"]) == ([0, 2, 3], 1)
    assert vertices(result["OUTPUT"])[-1, :2] == pytest.approx(
        bend(ORIGIN + np.array([[150, 700]]), 3)[0], abs=1e-7
    )
    (skipped,) = result["SKIPPED"].getFeatures()
    assert skipped.geometry().equals(QgsGeometry.fromWkt(STRADDLING[1]))
    assert result["SKIPPED"].crs().authid() == "EPSG:2393"


@pytest.mark.parametrize(
    ("outside", "buffer", "marks"), [(2, 0, [0, 1, 0, 0]), (3, 0, [0, 1, 0, 0]), (2, 31, [0] * 4)]
)
def test_fallback_and_extrapolate_mark_their_features(outside, buffer, marks, move, model):
    result = move(layer_of("LineString", STRADDLING), model, OUTSIDE=outside, BUFFER=buffer)
    assert (column(result["OUTPUT"], "outside"), result["OUTSIDE_COUNT"]) == (marks, sum(marks))


def test_the_inverse_returns_the_layer_and_a_second_application_is_refused(move, model):
    layer = layer_of("Polygon", SHAPES["Polygon"])
    there = move(layer, model)["OUTPUT"]
    back = run("transformvector", INPUT=there, MODEL=model, INVERSE=True, OUTPUT=MEMORY)["OUTPUT"]
    assert vertices(back)[:, :2] == pytest.approx(vertices(layer)[:, :2], abs=1e-7)
    assert back.crs().authid() == "EPSG:2393"
    with pytest.raises(QgsProcessingException, match="through this model already"):
        run("transformvector", INPUT=there, MODEL=model, OUTPUT=MEMORY)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_surface_shifts_z_alone(sign, move, tmp_path):
    layer = layer_of("MultiPointZM", SHAPES["MultiPointZM"])
    output = move(layer, saved(height_model(), tmp_path), INVERSE=sign < 0)["OUTPUT"]
    expected = vertices(layer)
    expected[:, 2] += sign * height(expected[:, :2])
    assert vertices(output) == pytest.approx(expected, abs=1e-12)
    assert opened(output).crs().authid() == "EPSG:2393"


def test_densified_neighbours_stay_closed_and_within_the_tolerance(move, model):
    layer = layer_of("LineString", [f"LINESTRING({A},{C})", f"LINESTRING({C},{A})"])
    output = move(layer, model, DENSIFY=0.001)["OUTPUT"]
    there, back = np.split(vertices(output)[:, :2], 2)
    assert 5 < len(there) < 70 and (there == back[::-1]).all()
    line = next(opened(output).getFeatures()).geometry()
    truth = bend(np.linspace(*vertices(layer)[:2, :2], 300), 3).tolist()
    assert max(line.distance(QgsGeometry.fromWkt(f"POINT({x} {y})")) for x, y in truth) < 0.001


def test_selections_filters_and_unsaved_edits_are_respected(model, tmp_path):
    path = save(layer_of("Point", [f"POINT({p})" for p in (A, B, C)]), tmp_path / "in.gpkg")
    layer = QgsProject.instance().addMapLayer(opened(path))

    def moved(source):
        return column(
            run("transformvector", INPUT=source, MODEL=model, OUTPUT=tmp_path / "out.gpkg")[
                "OUTPUT"
            ],
            "n",
        )

    layer.selectByIds([2])
    assert moved(QgsProcessingFeatureSourceDefinition(layer.id(), True)) == [1]
    layer.setSubsetString("n > 0")
    assert moved(layer) == [1, 2]
    layer.setSubsetString("")
    layer.startEditing()
    layer.deleteFeature(1)
    layer.changeAttributeValue(3, 1, 77)
    assert moved(layer) == [1, 77]
    layer.rollBack()
    QgsProject.instance().removeAllMapLayers()


@pytest.mark.parametrize(
    ("kind", "surface", "name", "message"),
    [
        ("Point", True, "out.gpkg", "without Z"),
        ("CompoundCurve", False, "out.shp", "cannot hold the layer's arcs"),
        ("Point", False, "out.mif", "may not keep the coordinates"),
        ("Point", False, "out.geojson", "read back as EPSG:4326"),
    ],
)
def test_a_job_that_would_lose_something_is_refused(kind, surface, name, message, tmp_path):
    model = saved(height_model() if surface else exact_model(), tmp_path)
    with pytest.raises(QgsProcessingException, match=message):
        run(
            "transformvector",
            INPUT=layer_of(kind, SHAPES[kind]),
            MODEL=model,
            OUTPUT=tmp_path / name,
        )
    assert list(tmp_path.iterdir()) == [model]


def test_a_cancel_leaves_nothing(model, tmp_path):
    source = save(layer_of("Point", [f"POINT({A})"] * 25_000), tmp_path / "in.fgb")
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("transformvector", Log(10), INPUT=source, MODEL=model, OUTPUT=tmp_path / "out.gpkg")
    assert set(tmp_path.iterdir()) == {model, source}


@pytest.mark.parametrize("subset", ["", "|subset=fid > 0"])
def test_a_layer_of_mixed_types_keeps_each_geometry_as_it_is(subset, model, tmp_path):
    shapes = [
        f"LINESTRING({A},{B})",
        f"LINESTRING Z({A} 1,{B} 2)",
        f"LINESTRING M({A} 3,{B} 4)",
        f"POINT({A})",
    ]
    package = ogr.GetDriverByName("GPKG").CreateDataSource(str(tmp_path / "in.gpkg"))
    layer = package.CreateLayer("in")
    for wkt in shapes:
        feature = ogr.Feature(layer.GetLayerDefn())
        feature.SetGeometry(ogr.CreateGeometryFromWkt(wkt))
        layer.CreateFeature(feature)
    del layer, package
    job = {"INPUT": f"{tmp_path / 'in.gpkg'}{subset}", "MODEL": model}
    package = ogr.Open(run("transformvector", **job, OUTPUT=tmp_path / "out.gpkg")["OUTPUT"])
    types = [feature.geometry().GetGeometryType() for feature in package.GetLayer(0)]
    assert types == [ogr.CreateGeometryFromWkt(wkt).GetGeometryType() for wkt in shapes]
    with pytest.raises(QgsProcessingException, match="mixed geometry types"):
        run("transformvector", **job, OUTPUT=tmp_path / "out.shp")


@pytest.mark.parametrize("name", ["OGC_FID", "wkb_geometry"])
def test_fields_named_like_gdals_own_columns_survive(name, model, tmp_path):
    layer = memory_layer(
        f"Point?crs=EPSG:2393&field={name}:int", [(f"POINT({A})", 9), (f"POINT({B})", 2)]
    )
    result = run(
        "transformvector",
        INPUT=save(layer, tmp_path / "in.fgb"),
        MODEL=model,
        OUTPUT=tmp_path / "out.fgb",
    )
    assert column(result["OUTPUT"], name) == [9, 2]


@pytest.mark.parametrize("destination", ["out.gpkg", "out.sqlite"])
@pytest.mark.parametrize("part", [".dbf", ".shp", ".fgb"])
def test_a_file_cut_short_is_an_error(part, destination, model, tmp_path):
    source = save(
        layer_of("Point", [f"POINT({A})"] * 400), tmp_path / f"in{part.replace('dbf', 'shp')}"
    )
    data = source.with_suffix(part).read_bytes()
    source.with_suffix(part).write_bytes(data[: len(data) * 3 // 4])
    with pytest.raises(QgsProcessingException):
        run("transformvector", INPUT=source, MODEL=model, OUTPUT=tmp_path / destination)
    assert not (tmp_path / destination).exists()


def test_nested_json_survives_as_json(model, tmp_path):
    geometry = {"type": "Point", "coordinates": [float(v) for v in A.split()]}
    crs = {"type": "name", "properties": {"name": "EPSG:2393"}}
    feature = {"type": "Feature", "properties": {"t": {"a": [1]}}, "geometry": geometry}
    (tmp_path / "in.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "crs": crs, "features": [feature]})
    )
    (value,) = column(
        run(
            "transformvector",
            INPUT=tmp_path / "in.geojson",
            MODEL=model,
            OUTPUT=tmp_path / "out.fgb",
        )["OUTPUT"],
        "t",
    )
    assert json.loads(value) == {"a": [1]}


def test_the_inverse_takes_back_a_file_in_a_custom_crs(tmp_path):
    model = saved(
        exact_model(frames=frames(target="PROJ:+proj=aeqd +lat_0=48.8 +lon_0=2.3 +ellps=GRS80")),
        tmp_path,
    )
    there = run(
        "transformvector",
        INPUT=layer_of("Point", [f"POINT({A})"]),
        MODEL=model,
        OUTPUT=tmp_path / "o.shp",
    )
    back = run("transformvector", INPUT=there["OUTPUT"], MODEL=model, INVERSE=True, OUTPUT=MEMORY)
    assert vertices(back["OUTPUT"])[0, :2] == pytest.approx(ORIGIN + 100, abs=1e-6)


def test_text_that_a_shapefile_would_cut_short_is_an_error(model, tmp_path):
    layer = memory_layer("Point?crs=EPSG:2393&field=s:string", [(f"POINT({A})", "Ж" * 200)])
    source = tmp_path / "in.shp"
    gdal.VectorTranslate(
        str(source), str(save(layer, tmp_path / "in.gpkg")), options="-lco ENCODING=CP1251"
    )
    for each in (layer, source):
        with pytest.raises(QgsProcessingException, match="cannot hold every value"):
            run("transformvector", INPUT=each, MODEL=model, OUTPUT=tmp_path / "out.shp")
    assert not list(tmp_path.glob("out*"))


def test_points_and_lines_together_go_to_a_temporary_output(model, tmp_path):
    package = ogr.GetDriverByName("GPKG").CreateDataSource(str(tmp_path / "in.gpkg"))
    layer = package.CreateLayer("in")
    for wkt in (f"POINT({A})", f"LINESTRING({A},{B})"):
        feature = ogr.Feature(layer.GetLayerDefn())
        feature.SetGeometry(ogr.CreateGeometryFromWkt(wkt))
        layer.CreateFeature(feature)
    del layer, package
    result = run(
        "transformvector", INPUT=tmp_path / "in.gpkg", MODEL=model, OUTPUT=MEMORY, SKIPPED=MEMORY
    )
    package = ogr.Open(result["OUTPUT"].source().split("|")[0])
    assert [f.geometry().GetGeometryName() for f in package.GetLayer(0)] == ["POINT", "LINESTRING"]


def test_a_selection_in_a_memory_layer_keeps_its_order(model):
    layer = QgsProject.instance().addMapLayer(layer_of("Point", [f"POINT({A})"] * 90))
    layer.selectByExpression("n % 3 = 0")
    selection = QgsProcessingFeatureSourceDefinition(layer.id(), True)
    output = run("transformvector", INPUT=selection, MODEL=model, OUTPUT=MEMORY)["OUTPUT"]
    QgsProject.instance().removeAllMapLayers()
    assert column(output, "n") == list(range(0, 90, 3))


@pytest.mark.parametrize("crs", ["EPSG:3903", "EPSG:5972"])
def test_a_shapefile_in_a_compound_crs_goes_back_but_not_on(crs, tmp_path):
    job = {"MODEL": saved(exact_model(frames=frames(target=crs)), tmp_path)}
    layer = layer_of("Point", [f"POINT({A})"])
    there = run("transformvector", INPUT=layer, OUTPUT=tmp_path / "out.shp", **job)["OUTPUT"]
    back = run("transformvector", INPUT=there, INVERSE=True, OUTPUT=MEMORY, **job)["OUTPUT"]
    assert vertices(back)[:, :2] == pytest.approx(vertices(layer)[:, :2], abs=1e-6)
    with pytest.raises(QgsProcessingException, match="applied already"):
        run("transformvector", INPUT=there, OUTPUT=MEMORY, **job)


def test_shifted_heights_do_not_keep_the_label_of_their_old_datum(tmp_path):
    layer = layer_of("PointZ", [f"POINT Z({A} 10)"], "EPSG:3901")
    output = run(
        "transformvector", INPUT=layer, MODEL=saved(height_model(), tmp_path), OUTPUT=MEMORY
    )["OUTPUT"]
    assert output.crs().authid() == "EPSG:2393"


def test_binary_fields_are_not_dropped(model, tmp_path):
    layer = memory_layer("Point?crs=EPSG:2393&field=b:binary", [(f"POINT({A})", QByteArray(b"a"))])
    with pytest.raises(QgsProcessingException, match="binary fields"):
        run("transformvector", INPUT=layer, MODEL=model, OUTPUT=tmp_path / "out.gml")
