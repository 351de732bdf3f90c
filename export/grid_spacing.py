"""Choosing the coarsest lattice on which a grid follows its model.

Bilinear interpolation errs by h² f'' / 8 at the spacing h, so each trial says how far to refine.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..core.errors import ShiftFitError
from ..core.progress import Progress
from ..core.wording import figure
from .grid_lattice import SECONDS, Lattice
from .grid_shifts import Shift
from .job import TooLargeError

MOST_NODES = 20_000_000  # 320 MB as NTv2.

_FIRST_CELLS = 32  # Along the longer side: the model is used only just past its hull.
_SAFETY = 0.8  # Between the probes, a grid can depart a little more than at them.
_MOST_REFINEMENT = 4  # In one trial: a coarse grid's error says little of a fine one's.
_LEAST_REFINEMENT = 1.1


def choose_lattice(shifts: Sequence[Shift], progress: Progress) -> Lattice:
    """One lattice on which every shift meets its tolerance."""
    area = np.concatenate([shift.area for shift in shifts], axis=1)
    width, height = np.ptp(area, axis=1).tolist()
    narrowing = math.cos(math.radians(area[1].mean() / SECONDS))
    spacing = max(width * narrowing, height) / _FIRST_CELLS
    lattice = Lattice.covering(area, spacing)
    if max(lattice.north, -lattice.south) > 90 * SECONDS or width > 180 * SECONDS:
        raise ShiftFitError(
            "The model's area reaches a pole or spans half the globe, which no grid of longitude "
            "and latitude can follow. Export PROJ tinshift JSON."
        )
    for shift in shifts:
        shift.require_precision()
    while True:
        progress(math.log(lattice.size, MOST_NODES))
        excesses = [shift.departure(lattice) / _SAFETY / shift.job.tolerance for shift in shifts]
        excess = max(excesses)
        if excess <= 1:
            return lattice
        room = math.sqrt(MOST_NODES / lattice.size)
        refinement = max(min(math.sqrt(excess), _MOST_REFINEMENT, room), _LEAST_REFINEMENT)
        spacing = lattice.latitude_step / refinement
        while (finer := Lattice.covering(area, spacing)).size > MOST_NODES:
            spacing *= _LEAST_REFINEMENT
        if finer.size <= lattice.size:
            job = shifts[excesses.index(excess)].job
            raise TooLargeError(
                f"Following the model to {figure(job.tolerance, job.unit)} takes a grid of over "
                f"{MOST_NODES:,} nodes, which is the limit. Nothing was written. Give a TOLERANCE "
                f"of {figure(1.1 * excess * job.tolerance, job.unit)} or more, or export PROJ "
                "tinshift JSON."
            )
        lattice = finer
