"""shiftfit:matchcontrol"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .framework import control_parameters as shared
from .framework import parameters as p
from .framework.base import Algorithm, Definition, Results

if TYPE_CHECKING:
    from .framework.run import Run


class MatchControl(Algorithm):
    """Pairs the points of two layers by id, ready for a fit.

    Both CRSs, the heights, and fields named sigma, role and enable are taken along; nothing is
    reprojected. Ids are compared as text. Those that have no partner, or that a layer uses twice,
    are listed.
    """

    ID = "matchcontrol"
    TITLE = "Match control"
    GROUP = "Control"
    TAGS = "join,pair,common points,identical points,id,gcp"
    EXAMPLE = "SOURCE=old.geojson SOURCE_ID=id TARGET=new.geojson TARGET_ID=id OUTPUT=pairs.gpkg"

    def definitions(self) -> Iterator[Definition]:
        for side in ("SOURCE", "TARGET"):
            label = side.title()
            yield p.layer(
                side, f"{label} points", f"The marks in the {side.lower()} frame.", p.POINTS
            )
            yield p.field(
                f"{side}_ID", f"{label} id", "The field that names each mark.", False, side
            )
        yield from p.advanced(
            p.switch(
                "REPEATS",
                "Pair repeated observations",
                "Pairs each use of an id that one layer repeats and the other has once.",
            )
        )
        yield from shared.pair_outputs()
        yield p.sink("UNMATCHED", "Unmatched", "The points not paired, and why.", p.TABLE)

    def execute(self, run: Run) -> Results:
        from ..adapters.control.pair_layers import write_unmatched
        from ..adapters.control.rows import Rows
        from ..core.control.frame import Frames
        from ..core.lists.pairs import join

        source = Rows.read(run.vector("SOURCE"), run.feedback.part(0, 0.25))
        target = Rows.read(run.vector("TARGET"), run.feedback.part(0.25, 0.5))
        frames = Frames(source.table.frame, target.table.frame)
        pairs = join(
            source.named_points(run.value("SOURCE_ID"), "SOURCE_ID"),
            target.named_points(run.value("TARGET_ID"), "TARGET_ID"),
            run.value("REPEATS"),
            frames.sigma_ratio,
        )
        if destination := run.outputs.destination("UNMATCHED"):
            write_unmatched(destination, pairs.unmatched)
        return shared.write_output(run, pairs, frames)
