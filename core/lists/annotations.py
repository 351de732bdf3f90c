"""Control in a IIIF Georeference annotation, as Allmaps writes it."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from ..control.control import require_within_limit
from ..errors import ShiftFitError
from .pairs import Pairs


def is_json(data: bytes) -> bool:
    """Whether a file starts as JSON does, and as no list does."""
    return data[:200].translate(None, b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith((b'{"', b"[{"))


def read_annotation(name: str, text: str) -> Pairs:
    """The pairs of one map: columns and rows, against WGS 84 longitudes and latitudes."""
    try:
        document = json.loads(text)
        maps = document if isinstance(document, list) else document.get("items", [document])
        if len(maps) > 1:
            raise ShiftFitError(
                f"{name} holds {len(maps)} maps, and each has its own transformation. Save the "
                "annotation of one map."
            )
        features = maps[0]["body"]["features"]
        require_within_limit(len(features))
        numbers = np.array(list(map(_numbers, features)), dtype=float).T
        columns, rows, longitudes, latitudes = numbers
        size = _image_size(maps[0].get("target"))
        if not np.isfinite(numbers).all():
            raise ValueError("a coordinate is not a number")
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ShiftFitError(
            f"{name} is JSON, but no IIIF Georeference annotation with points. Open a GeoJSON "
            "file as a layer, and give that to 'Fit transformation' or 'Match control'."
        ) from error
    return Pairs(
        [str(number) for number in range(1, len(features) + 1)],
        np.array([columns, -rows]),
        np.array([longitudes, latitudes]),
        target_crs="EPSG:4326",
        is_in_pixels=True,
        image_size=size,
        notes=[f"{name}: a IIIF Georeference annotation."],
    )


def _numbers(feature: dict[str, Any]) -> list[float]:
    properties = feature["properties"]
    pixel = properties.get("resourceCoords") or properties["pixelCoords"]  # As drafts called it.
    return [*pixel[:2], *feature["geometry"]["coordinates"][:2]]


def _image_size(target: Any) -> tuple[int, int] | None:
    for image in (target.get("source"), target) if isinstance(target, dict) else ():
        if isinstance(image, dict) and "width" in image and "height" in image:
            return int(image["width"]), int(image["height"])
    return None
