"""One job of moving a vector layer: what both routes share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from qgis.core import QgsFields, QgsProcessingFeatureSource, QgsWkbTypes

from ...algorithms.framework.run import Run
from ...core.apply.transformer import Transformer
from ...core.arrays import Floats, Mask
from ...core.control.frame import Frame
from ...core.errors import ShiftFitError
from ...core.wording import counted, figure
from ..compat import new_field
from ..crs import frame_of, require_same_crs, without_heights
from ..storage.format_limits import MIXED, common_type, require_held
from ..storage.sinks import Sink, unused_name
from .geometry_types import geometry_types, is_view


def result_frame(run: Run, transformer: Transformer, own: Frame) -> Frame:
    """The frame of the moved data. Data in another known CRS than the model takes is refused."""
    frames, backward = transformer.model.frames, transformer.backward
    side, expected = ("target", frames.target) if backward else ("source", frames.source)
    require_same_crs(own, expected, "The input", side)
    if own.wkt and not expected.wkt:
        run.feedback.info(
            f"The model has no {side} CRS, so the input's ({own.label}) cannot be checked."
        )
    if transformer.model.kind == "surface":
        return without_heights(expected if expected.wkt else own)
    result = frames.source if backward else frames.target
    if not result.wkt:
        run.feedback.warn(
            "The output has no CRS, because the model records none. Assign the right one."
        )
    return result


def outside_remedy(distance: float, unit: str) -> str:
    """How far data lies outside, and the options that would help."""
    return (
        f"by up to {figure(distance, unit)}. Nothing was written. Widen BUFFER by more than that, "
        "or set OUTSIDE to skip (leave that part out), fallback (blend into a global model) or "
        "extrapolate."
    )


@dataclass
class LayerJob:
    """The job, and the tally of what it has met."""

    run: Run
    transformer: Transformer
    source: QgsProcessingFeatureSource
    frame: Frame
    shape: Any
    seen: int = 0
    outside: int = 0
    farthest: float = 0.0

    @classmethod
    def plan(cls, run: Run, transformer: Transformer) -> LayerJob:
        """Check the input's CRS, and that the output's format loses none of the result."""
        source, staged = run.source(), run.outputs.staged("OUTPUT")
        if source.wkbType() == QgsWkbTypes.Type.NoGeometry:
            raise ShiftFitError(
                f"The layer '{source.sourceName()}' has no geometry. Make it with "
                "'Create points layer from table'."
            )
        frame = result_frame(run, transformer, frame_of(source.sourceCrs()))
        types = geometry_types(run, source)
        if staged:
            require_held(staged, frame, types, source.fields())
        shape = common_type(types)
        # A memory layer leaves its geometries as they are, and needs a type to be drawn.
        if not staged and len(set(map(QgsWkbTypes.geometryType, types))) == 1 and shape == MIXED:
            shape = source.wkbType()
        return cls(run, transformer, source, frame, shape)

    @property
    def outside_field(self) -> str:
        """The field that marks features outside."""
        return unused_name("outside", self.source.fields().names(), suffix="_")

    @property
    def fields(self) -> QgsFields:
        """The output's fields."""
        fields = QgsFields(self.source.fields())
        if self.transformer.keeps_outside:
            fields.append(new_field(self.outside_field, int))
        return fields

    @cached_property
    def key(self) -> str | None:
        """The field that holds a GeoPackage input's feature ids, which the output keeps."""
        layer = self.run.layer()
        if layer is None or layer.isModified() or layer.dataProvider().storageType() != "GPKG":
            return None
        if layer.primaryKeyAttributes() != [0] or is_view(layer):
            return None
        return str(layer.fields().at(0).name())

    @property
    def will_fail(self) -> bool:
        """Whether the run will fail, so that features need only be counted."""
        return self.transformer.outside == "stop" and self.outside > 0

    def tally(self, reach: Floats) -> Mask:
        """Count a batch by how far its features reach outside. Returns which of them do."""
        self.run.feedback.progress(min(self.seen / max(self.source.featureCount(), 1), 1))
        self.seen += len(reach)
        self.outside += int(np.count_nonzero(reach))
        self.farthest = max(self.farthest, float(reach.max(initial=0)))
        return reach > 0

    def open_skipped(self) -> Sink | None:
        """SKIPPED, if it is wanted."""
        if not self.run.outputs.wanted("SKIPPED"):
            return None
        source = self.source
        frame = frame_of(source.sourceCrs())
        return self.run.outputs.sink(
            "SKIPPED", source.fields(), self.shape, frame, key=self.key, csv_geometry=True
        )

    def conclude(self) -> None:
        """Fail or warn, if features lay outside."""
        if not self.seen and self.source.featureCount() > 0:
            raise ShiftFitError(
                f"No feature of '{self.source.sourceName()}' can be read. Check its file, and load "
                "it again."
            )
        if not self.outside:
            return
        unit = self.transformer.model.frames.source_unit
        count = f"Outside the model's hull: {self.outside:,} of {counted(self.seen, 'feature')},"
        if self.will_fail:
            raise ShiftFitError(f"{count} {outside_remedy(self.farthest, unit)}")
        fate = (
            f"They are marked in the field '{self.outside_field}'; no accuracy is known for them."
        )
        if not self.transformer.keeps_outside:
            kept = self.run.outputs.wanted("SKIPPED")
            fate = (
                "They went to SKIPPED." if kept else "They were left out; set SKIPPED to keep them."
            )
        self.run.feedback.warn(f"{count} by up to {figure(self.farthest, unit)}. {fate}")
