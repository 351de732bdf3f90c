"""Finding gross blunders before the degree is chosen.

Suspects are set aside until the rest agree. Each is then predicted from the rest, and comes back
unless its error is many times the typical one. Real distortion is local and heavy-tailed, so an
error that the neighbours share is no blunder.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ..arrays import Indices
from ..control.network import Network
from ..geometry.mapping import Mapping
from ..geometry.neighbours import sample
from ..progress import Progress
from ..selection.criteria import predicted_error
from .outlier_test import FEW, PLAIN, inseparable, is_gross, is_no_distortion, suspects
from .reference import Reference
from .robust_start import far_from_consensus, misplaced_rows

FEWEST = 4
"""With fewer points, no one of them can be singled out."""

_SAMPLE = 500  # The reference of a large set is fitted to this many points.
_MOST_ASIDE = 0.4  # The share that may be suspect at once. A majority must stay trusted.
_ROUNDS = 6  # After so many suspects have come back, no new ones are sought.
_LEAST_GAIN = 2.5  # Among few points, excluding some must divide the predicted error by this.


@dataclass(frozen=True, eq=False)
class Screening:
    """Places in the network. `blunders` come worst first; any of `undecided` might be one.

    `reference` is the formula that the sound points agree on, and `typical` its median error.
    """

    blunders: Indices
    undecided: Indices
    reference: Mapping | None = None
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
    reference = _set_suspects_aside(network.part(pool), max_degree, progress)
    doubtful = np.zeros(network.size, dtype=bool)
    if network.size > _SAMPLE:
        # The sample's formulas test all the other points, which follow it in order.
        pool = np.concatenate([pool, np.delete(np.arange(network.size), pool)])
        trusted = np.pad(reference.trusted, (0, network.size - _SAMPLE))
        reference = replace(reference, network=network.part(pool), trusted=trusted)
        rows = np.flatnonzero(~trusted)
        rows = rows[is_gross(reference, rows)]
        rows = rows[is_no_distortion(reference, rows)] if len(rows) else rows
    else:
        rows = np.flatnonzero(~reference.trusted)
        for row in rows.tolist():
            if others := inseparable(reference, row):
                doubtful[[row, *others]] = True
    rows = rows[np.argsort(-reference.sizes[rows])]
    return Screening(
        blunders=pool[rows[~doubtful[rows]]],
        undecided=np.sort(pool[doubtful]),
        reference=reference.best.mapping,
        typical=reference.typical / network.usual_weight**0.5,
    )


def _set_suspects_aside(network: Network, max_degree: int, progress: Progress) -> Reference:
    """The reference that trusts all points but the blunders."""
    room = max(1, int(_MOST_ASIDE * (network.size - 2)))
    trusted, tried = np.ones(network.size, dtype=bool), np.zeros(network.size, dtype=bool)
    trusted[far_from_consensus(network)[:room]] = False
    rounds = 0

    @cache
    def fitted(mask: bytes) -> Reference:
        progress(0.5)
        return Reference.of(network, np.frombuffer(mask, dtype=bool), max_degree)

    while True:
        reference = fitted(trusted.tobytes())
        new = suspects(reference)
        new = new[~tried[new]]
        if len(new) and (~trusted).sum() + len(new) <= room and rounds < _ROUNDS:
            trusted[new], tried[new] = False, True
        elif len(cleared := _cleared(reference)):
            trusted[cleared] = True
            rounds += 1
        else:
            break
    if network.size >= FEW or reference.sizes.max() > PLAIN * reference.typical:
        return reference
    # Among few points, a corner stands out from a simple formula where a richer one is true.
    whole = fitted(np.ones_like(trusted).tobytes())
    is_explained = predicted_error(whole.best) < _LEAST_GAIN * predicted_error(reference.best)
    return whole if is_explained else reference


def _cleared(reference: Reference) -> Indices:
    """The suspects that come back next. Those that are not gross go first, to sharpen the test."""
    rows = np.flatnonzero(~reference.trusted)
    if not len(rows):
        return rows
    gross = is_gross(reference, rows)
    return rows[~is_no_distortion(reference, rows)] if gross.all() else rows[~gross]
