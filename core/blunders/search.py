"""Finding gross blunders before the degree is chosen.

Suspects are set aside until the rest agree. Each is then predicted from the rest, and comes back
unless its error is many times the typical one. Real distortion is local and heavy-tailed, so an
error that the neighbours share, or that is ordinary among them, is no blunder.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Indices, Mask
from ..control.network import Network
from ..geometry.neighbours import sample
from ..geometry.polynomial import Polynomial
from ..progress import Progress
from .outlier_test import Jury
from .robust_start import far_from_consensus, misplaced_rows

FEWEST = 4
"""With fewer points, no one of them can be singled out."""

_SAMPLE = 500  # The polynomial that judges a large set is fitted to this many points.
_MOST_ASIDE = 0.4
_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class Screening:
    """Places in the network. `blunders` come worst first; any of `undecided` might be one.

    `reference` is the polynomial that the sound points agree on, and `typical` its median error.
    """

    blunders: Indices
    undecided: Indices
    reference: Polynomial | None = None
    typical: float = 0.0


def screen(network: Network, max_degree: int, progress: Progress) -> Screening:
    """Find the blunders in a network."""
    misplaced = misplaced_rows(network)
    if not len(misplaced):
        return _screen(network, max_degree, progress)
    rest = np.delete(np.arange(network.size), misplaced)
    found = _screen(network.part(rest), max_degree, progress)
    blunders = np.concatenate([misplaced, rest[found.blunders]])
    return replace(found, blunders=blunders, undecided=rest[found.undecided])


def _screen(network: Network, max_degree: int, progress: Progress) -> Screening:
    if network.size < FEWEST:
        return Screening(np.empty(0, np.intp), np.empty(0, np.intp))
    pool = sample(network.source, _SAMPLE)
    jury = _set_suspects_aside(network.part(pool), max_degree, progress)
    rows = pool[~jury.kept]
    if network.size > _SAMPLE:
        kept = np.zeros(network.size, dtype=bool)
        kept[pool[jury.kept]] = True
        jury = Jury.of(network, kept, max_degree)
        rows = np.flatnonzero(~kept)
        rows = rows[jury.is_gross(rows)]
        rows = rows[jury.is_no_distortion(rows)] if len(rows) else rows
        blunders, undecided = rows[np.argsort(-jury.sizes[rows])], rows[:0]
    else:
        rows = np.flatnonzero(~jury.kept)
        rows = rows[np.argsort(-jury.sizes[rows])]
        doubtful = np.zeros(network.size, dtype=bool)
        for row in rows.tolist():
            rivals = jury.rivals(row)
            doubtful[rivals], doubtful[row] = True, len(rivals) > 0
        blunders, undecided = pool[rows[~doubtful[rows]]], np.sort(pool[doubtful])
    typical = jury.typical / network.usual_weight**0.5
    return Screening(blunders, undecided, jury.polynomial, typical)


def _set_suspects_aside(network: Network, max_degree: int, progress: Progress) -> Jury:
    """The jury that keeps all points but the blunders."""
    room = max(1, int(_MOST_ASIDE * (network.size - 2)))
    kept = np.ones(network.size, dtype=bool)
    kept[far_from_consensus(network)[:room]] = False
    tried = np.zeros(network.size, dtype=bool)
    rounds = 0
    while True:
        progress(0.5)
        jury = Jury.of(network, kept, max_degree)
        kept = kept.copy()
        suspects = jury.suspects()
        suspects = suspects[~tried[suspects]]
        if len(suspects) and (~kept).sum() + len(suspects) <= room and rounds < _ROUNDS:
            kept[suspects], tried[suspects] = False, True
            continue
        cleared = _cleared(jury, ~kept)
        if not len(cleared):
            return jury
        kept[cleared] = True
        rounds += 1


def _cleared(jury: Jury, aside: Mask) -> Indices:
    """The suspects that come back next. The plainly sound go first, to witness for the rest."""
    rows = np.flatnonzero(aside)
    if not len(rows):
        return rows
    gross = jury.is_gross(rows)
    cleared = rows[~jury.is_no_distortion(rows)] if gross.all() else rows[~gross]
    if not len(cleared):
        return cleared
    sizes = jury.sizes[cleared]
    return cleared[sizes <= max(np.median(sizes), 3 * jury.typical)]
