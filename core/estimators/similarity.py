"""Shift, rigid and Helmert models in closed form.

With points as complex numbers about their weighted centroids, each is Z = f z: the factor f is
fixed for a shift, has a fixed size for a rigid model, and for Helmert is Σw z̄ Z / Σw |z|².
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, from_complex, squares, to_complex
from ..control.network import Network
from ..geometry.polynomial import Polynomial
from ..progress import Progress
from .candidates import HELMERT, RIGID, SHIFT, Candidate
from .estimate import Formula, leave_marks_out


@dataclass(frozen=True)
class SimilarityParameters:
    """A model as surveyors read it, each figure with its standard deviation (`_sd`).

    X = shift_x + scale (x cos r - y sin r) and Y = shift_y + scale (x sin r + y cos r), where the
    rotation r turns the points anticlockwise, in degrees. `centre_shift_*` is what the control's
    centroid moves by. `scale_ppm` is net of any change of unit. A standard deviation is None
    where there is no redundancy or the figure is held fixed.
    """

    shift_x: float
    shift_y: float
    shift_sd: float | None
    centre_shift_x: float
    centre_shift_y: float
    centre_shift_sd: float | None
    rotation: float
    rotation_sd: float | None
    scale: float
    scale_ppm: float
    scale_ppm_sd: float | None


def candidates(network: Network, max_degree: int) -> list[Candidate]:
    """All three, for a transformation."""
    offered = (SHIFT, RIGID, HELMERT) if network.values == 2 else ()
    return [each for each in offered if each.degree <= max_degree]


def estimate(network: Network, wanted: list[Candidate], progress: Progress) -> Iterator[Formula]:
    """Fit some of `candidates`, each as a polynomial of degree 1."""
    moments, basis, ratio = network.moments, network.basis, network.frames.unit_ratio
    (x, y), (width, height) = basis.centre[:, 0].tolist(), basis.scale[:, 0].tolist()
    z_by_term = np.array([complex(x, y) - moments.source_centre, width, 1j * height])
    for candidate in wanted:
        factor = complex(ratio)
        if candidate == HELMERT and moments.inertia:
            factor = moments.direct / moments.inertia
        elif candidate == RIGID and moments.direct:
            factor *= moments.direct / abs(moments.direct)
        coefficients = factor * z_by_term
        coefficients[0] += moments.target_centre
        mapping = Polynomial(basis, 1, from_complex(coefficients))
        yield Similarity(candidate, network, mapping, factor)


@dataclass(frozen=True, eq=False)
class Similarity(Formula):
    """A shift, rigid or Helmert estimate. `factor` is its scale times its rotation."""

    factor: complex

    @property
    def condition(self) -> float:
        """About the centroid, shift, rotation and scale are orthogonal."""
        return 1.0

    @cached_property
    def residuals(self) -> Floats:
        """Z - f z."""
        moments = self.network.moments
        return from_complex(moments.target - self.factor * moments.source)

    def cofactors(self, points: Floats) -> Floats:
        """1 / Σw, and |z|² / 2Σw|z|² for each of rotation and scale that is free."""
        moments = self.network.moments
        centre = moments.source_centre
        growth = (self.candidate.terms - 1) / (moments.inertia or math.inf)
        offsets = points - [[centre.real], [centre.imag]]
        return 1 / self.network.total_weight + growth * squares(offsets)

    @cached_property
    def left_out(self) -> Floats:
        """The rigid model is not linear, so each mark is taken out of its sums instead."""
        network, moments = self.network, self.network.moments
        if self.candidate != RIGID:
            return leave_marks_out(network, self.residuals, 1 - self.redundancy)
        if network.mark_count < 3:
            return np.full((2, network.size), np.nan)
        z, target, weight = moments.source, moments.target, network.weight
        sums = [weight * z, weight * target, weight * z.conj() * target]
        if network.repeats:
            marks = network.marks
            sums = [to_complex(network.mark_sums(from_complex(s)))[marks] for s in sums]
            weight = network.mark_sums(weight)[marks]
        own_z, own_target, own_moment = sums
        with np.errstate(all="ignore"):
            share = 1 / (network.total_weight - weight)
            own_z *= share
            factor = moments.direct - own_moment - own_z.conj() * own_target
            factor *= network.frames.unit_ratio / np.abs(factor)
            return from_complex(target + own_target * share - factor * (z + own_z))

    def parameters(self) -> SimilarityParameters:
        """The figures that surveyors read, with their standard deviations."""
        network, moments, factor = self.network, self.network.moments, self.factor
        variance = self.variance
        if network.repeats and self.spare_marks > 0:
            # Repeats share their mark's own error, which does not average out.
            means = network.mark_means(self.residuals)[:, network.marks]
            variance = max(variance, float(network.sum_of_squares(means)) / self.spare_marks)

        def sd(cofactor: float) -> float | None:
            return None if math.isnan(variance) else math.sqrt(variance / 2 * cofactor)

        ratio, inertia = network.frames.unit_ratio, moments.inertia or math.inf
        shift = moments.target_centre - factor * moments.source_centre
        centre_shift = moments.target_centre - ratio * moments.source_centre
        turns, scales = self.candidate != SHIFT and factor != 0, self.candidate == HELMERT
        return SimilarityParameters(
            shift_x=shift.real,
            shift_y=shift.imag,
            shift_sd=sd(self.cofactors(np.zeros((2, 1))).item()),
            centre_shift_x=centre_shift.real,
            centre_shift_y=centre_shift.imag,
            centre_shift_sd=sd(1 / network.total_weight),
            rotation=math.degrees(cmath.phase(factor)),
            rotation_sd=sd(math.degrees(1 / abs(factor)) ** 2 / inertia) if turns else None,
            scale=abs(factor),
            scale_ppm=(abs(factor) / ratio - 1) * 1e6 if scales else 0.0,
            scale_ppm_sd=sd((1e6 / ratio) ** 2 / inertia) if scales else None,
        )
