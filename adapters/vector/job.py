"""Moving one vector layer, from any reader to any destination."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Callable

import numpy as np
from osgeo import ogr

from ...core.apply.geometries import move
from ...core.apply.transformer import Transformer
from ...core.apply.wkb import Geometries
from ...core.arrays import Floats, Indices
from ...core.errors import OutsideError, ShiftFitError
from ...core.progress import prefetched
from ...core.wording import counted, figure, listed
from ..applying import STAMP, DataFacts, outside_remedy, prepare
from ..feedback import Feedback
from ..storage.destination import Destination
from ..tables import shapes
from ..tables.batch import Batch, Reader, Schema, Values
from ..tables.fields import Field, unused_name
from ..tables.formats import require_held, require_unchanged
from ..tables.layers import open_writer
from ..tables.stored_values import require_decoded
from .coordinate_fields import CoordinateFields

Watch = Callable[[Geometries, Geometries, Floats, Indices], None]
"""Is shown each batch: its geometries before and after, their reach outside, and their ids."""


@dataclass
class Summary:
    """`farthest` is how far a feature reaches outside. `stale_fields` keep the old coordinates."""

    features: int = 0
    outside: int = 0
    farthest: float = 0.0
    stale_fields: Sequence[str] = field(default_factory=list)


@dataclass
class LayerJob:
    """`skipped` takes the features outside, unchanged. `x_field` and `y_field` are moved too."""

    source: Reader
    destination: Destination
    transformer: Transformer
    feedback: Feedback
    skipped: Destination | None = None
    x_field: str | None = None
    y_field: str | None = None
    watch: Watch | None = None

    def run(self) -> Summary:
        """Write the layer. Under 'stop', raises OutsideError once every feature has been seen."""
        self._plan()
        self.feedback.debug(f"Reading {self.source.route}.")
        with ExitStack() as stack:
            batches = stack.enter_context(self.source.batches())
            output, *rest = [
                stack.enter_context(open_writer(destination, schema, self.feedback))
                for destination, schema in self._outputs
            ]
            # Another thread moves the next batch while this one is written.
            for _, (before, after, reach) in stack.enter_context(
                prefetched(self._move, batches, 1)
            ):
                self._tally(before, after, reach)
                if self._will_fail:
                    continue
                is_kept = self.transformer.keeps_outside | (reach == 0)
                output.write(after, is_kept)
                if rest and not is_kept.all():
                    rest[0].write(before, ~is_kept)
            self._conclude()
        return self._summary

    def _plan(self) -> None:
        """Check that the model is for this layer, and that no destination loses any of it."""
        source, own = self.source, self.source.schema
        _require_one_geometry(source)
        types = source.types(self.feedback.check_cancel)
        stamp = own.metadata.get(STAMP, "")
        facts = DataFacts(source.name, own.frame, any(map(shapes.has_z, types)), stamp=stamp)
        application = prepare(self.transformer, facts, self.feedback)
        if self.transformer.model.heights is not None and not facts.has_heights:
            self.feedback.info(
                f"'{source.name}' has no Z, so no height is shifted. For the heights in a text "
                "file's column, use 'Transform coordinate list'."
            )
        self._transformer, self._summary = application.transformer, Summary()
        self._coordinates = CoordinateFields.of(source, self.x_field, self.y_field)
        self._seeks_stale_fields = self.transformer.moves_positions
        self._shape = shapes.common_type(types)
        unchanged = replace(
            own, shape=self._shape, needs_wkt=not self._coordinates.hold_the_geometry
        )
        moved = replace(
            unchanged,
            fields=self._coordinates.widened(),
            frame=application.frame,
            metadata={**own.metadata, **application.metadata},
        )
        if self.transformer.keeps_outside:
            moved = replace(
                moved, fields=[*moved.fields, Field(self._outside_field, ogr.OFTInteger)]
            )
        wanted = ((self.destination, moved), (self.skipped, unchanged))
        self._outputs = [(d, _fitted(d, schema, types)) for d, schema in wanted if d is not None]

    def _move(self, before: Batch) -> tuple[Batch, Batch, Floats]:
        self.source.require_exact(before)
        if shapes.is_multi(self._shape):
            before = replace(before, geometries=before.geometries.as_multi())
        for destination, schema in self._outputs:
            place = destination.staged.place if destination.staged else None
            if place:
                require_unchanged(place, schema, before)
            if not schema.is_decoded and not (place and place.suffix == ".shp"):
                require_decoded(self.source.name, schema, before)  # A shapefile takes the bytes.
        moved, reach = move(before.geometries, self._transformer)
        columns, reach = self._coordinates.updated(before, moved, reach, self._transformer)
        if self.transformer.keeps_outside:
            columns.append(Values((reach > 0).astype(np.int32)))
        return before, replace(before, columns=columns, geometries=moved), reach

    def _tally(self, before: Batch, after: Batch, reach: Floats) -> None:
        summary, count = self._summary, self.source.count
        self.feedback.progress(min(summary.features / count, 1) if count > 0 else 0)
        summary.features += len(before)
        summary.outside += int(np.count_nonzero(reach))
        summary.farthest = max(summary.farthest, float(reach.max(initial=0)))
        if self._seeks_stale_fields and (stale := self._coordinates.stale(before)) is not None:
            summary.stale_fields, self._seeks_stale_fields = stale, False
        if self.watch:
            self.watch(before.geometries, after.geometries, reach, before.ids)

    @property
    def _outside_field(self) -> str:
        return unused_name("outside", self.source.schema.names, suffix="_")

    @property
    def _will_fail(self) -> bool:
        """Whether features need only be counted."""
        return self.transformer.outside == "stop" and self._summary.outside > 0

    def _conclude(self) -> None:
        """Fail or warn, if features lay outside or fields keep the old coordinates."""
        summary, name = self._summary, self.source.name
        if not summary.features and self.source.count > 0:
            raise ShiftFitError(
                f"No feature of '{name}' can be read. Check its file, and load it again."
            )
        unit = self.transformer.model.frames.source_unit
        count = (
            f"Outside the model's hull: {summary.outside:,} of "
            f"{counted(summary.features, 'feature')},"
        )
        if self._will_fail:
            raise OutsideError(f"{count} {outside_remedy(summary.farthest, unit)}")
        self.feedback.info(self._report)
        if summary.outside:
            self.feedback.warn(f"{count} by up to {figure(summary.farthest, unit)}. {self._fate}")
        if summary.stale_fields:
            self.feedback.warn(
                f"In '{name}', these fields still hold the old coordinates: "
                f"{listed(summary.stale_fields)}. To move them too, name them as X_FIELD and "
                "Y_FIELD of 'Transform vector layer'."
            )

    @property
    def _report(self) -> str:
        summary, transformer = self._summary, self.transformer
        moved = summary.features - (0 if transformer.keeps_outside else summary.outside)
        frames = [schema.frame for schema in (self.source.schema, self._outputs[0][1])]
        route = " from {} to {}".format(*(frame.code or frame.name for frame in frames))
        return (
            f"Moved {counted(moved, 'feature')} of '{self.source.name}'"
            f"{route if transformer.moves_positions and all(f.wkt for f in frames) else ''}. "
            f"Model: {transformer.model.name}{', inverse' if transformer.inverse else ''}."
        )

    @property
    def _fate(self) -> str:
        if self.transformer.keeps_outside:
            return f"The field '{self._outside_field}' is 1 for them; their accuracy is unknown."
        if self.skipped:
            return "They went to SKIPPED."
        return "They were left out; set SKIPPED to keep them."


def _require_one_geometry(source: Reader) -> None:
    schema = source.schema
    if schema.shape == shapes.NO_GEOMETRY:
        raise ShiftFitError(
            f"The layer '{source.name}' has no geometry. For a list of coordinates, use "
            "'Transform coordinate list'; else run 'Create points layer from table' first."
        )
    if schema.other_geometries:
        raise ShiftFitError(
            f"The layer '{source.name}' has further geometry columns, which would be lost: "
            f"{listed(schema.other_geometries)}. Save each as a layer of its own, and move those."
        )


def _fitted(destination: Destination, schema: Schema, types: set[int]) -> Schema:
    """The schema for a destination that can hold geometries of these types."""
    families = set(map(shapes.family, types))
    if len(families) > 1 or not all(families):
        destination.allow_mixed_geometry()
    if schema.is_package_table:
        destination.prefer_file()  # It keeps the whole schema, and is written faster.
    if destination.staged:
        require_held(destination.staged.place, schema, types)
    elif schema.shape == shapes.MIXED and len(families) == 1:
        # A memory layer leaves its geometries as they are, and needs a type to be drawn.
        return replace(schema, shape=max(types))
    return schema
