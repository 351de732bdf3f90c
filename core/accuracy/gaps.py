"""Places in the hull that are far from all control."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Floats, upper_median
from ..control.network import Network
from ..geometry.hull import Hull
from ..geometry.neighbours import distance_to_nearest, nearest, thinned

_FEWEST_MARKS = 5
_SAMPLE = 2000
_SPACINGS, _SHARE = 1.9, 0.2  # A gap is wider than random marks leave, and is a large share too.
_CURVE_SPACINGS, _CURVE_SHARE = 3, 0.15
_NEIGHBOUR = 3  # Marks often come in pairs or threes, which make no group.
_GROWTH = 0.75  # Distortion grows as this power of distance: between a random walk and a slope.


def gap_width(network: Network) -> float:
    """The distance from control past which a place lies in a gap."""
    hull, count = network.hull, network.mark_count
    if count < _FEWEST_MARKS or network.thin:
        return math.inf
    if not isinstance(hull, Hull):
        return hull.size * max(_CURVE_SPACINGS / count, _CURVE_SHARE)
    side = math.sqrt(hull.area)
    return max(_SPACINGS * max(side / math.sqrt(count), hull.size / count), _SHARE * side)


def distance_to_control(network: Network, places: Floats) -> Floats:
    """From each place to the nearest mark; of very many marks, to the nearest of a sample."""
    return distance_to_nearest(places, _some_marks(network))


def unseen_growth(network: Network, places: Floats) -> float:
    """How much larger what looks like noise would be at the places, if it were distortion.

    Groups of marks cannot tell the two apart, and show neither between the groups. Without a gap,
    this is 1.
    """
    marks = _some_marks(network)
    distances = distance_to_nearest(places, marks)
    if distances.max() <= gap_width(network):
        return 1.0
    apart = nearest(marks, np.arange(marks.shape[1]), _NEIGHBOUR)[1][:, -1]
    return float(max(distances.mean() / upper_median(apart), 1) ** _GROWTH)


def _some_marks(network: Network) -> Floats:
    return network.positions[:, thinned(network.positions, _SAMPLE)]
