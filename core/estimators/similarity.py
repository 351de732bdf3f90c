"""Shift, rigid and Helmert models in closed form.

With points as complex numbers about their weighted centroids, each is Z = f z: the factor f is
fixed for a shift, has a fixed size for a rigid model, and is free for Helmert.
"""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Complexes, Floats, from_complex, to_complex
from ..control.network import Network
from ..geometry.polynomial import Basis
from .candidates import HELMERT, RIGID, Candidate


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

    @property
    def rotation_gon(self) -> float:
        """The anticlockwise rotation in gon."""
        return self.rotation / 0.9


@dataclass(frozen=True, eq=False)
class Similarities:
    """The weighted sums that determine all three: `inertia` is Σw|z|² and `moment` is Σw z̄ Z."""

    basis: Basis
    unit_ratio: float
    total_weight: float
    source_centre: complex
    target_centre: complex
    source: Complexes
    target: Complexes
    inertia: float
    moment: complex

    @classmethod
    def of(cls, network: Network, basis: Basis) -> Similarities:
        """Take the sums over a network."""
        weight, total = network.weight, network.total_weight
        centres, centred = [], []
        for points in (network.source, network.target):
            offsets = points - points[:, :1]
            mean = np.einsum("ij,j->i", offsets, weight)[:, None] / total
            centres.append(complex(*(points[:, :1] + mean)[:, 0]))
            centred.append(to_complex(offsets - mean))
        z, target = centred
        weighted = z.conj() * weight
        inertia, moment = float((weighted * z).sum().real), complex((weighted * target).sum())
        ratio = network.frames.unit_ratio
        return cls(basis, ratio, total, centres[0], centres[1], z, target, inertia, moment)

    def factor(self, candidate: Candidate) -> complex:
        """Scale times rotation."""
        if candidate == HELMERT and self.inertia:
            return self.moment / self.inertia
        if candidate == RIGID and self.moment:
            return self.unit_ratio * self.moment / abs(self.moment)
        return self.unit_ratio

    @property
    def _offsets(self) -> Complexes:
        """z as a polynomial in 1, u and v."""
        (x, y), (width, height) = self.basis.centre[:, 0], self.basis.scale[:, 0]
        return np.array([complex(x, y) - self.source_centre, width, 1j * height])

    def coefficients(self, candidate: Candidate) -> Floats:
        """The model as the coefficients of 1, u and v, (2, 3)."""
        terms = self.factor(candidate) * self._offsets
        terms[0] += self.target_centre
        return from_complex(terms)

    @property
    def root(self) -> Floats:
        """The rows that give |z|² / inertia, the cofactor that rotation and scale add."""
        return from_complex(self._offsets) / math.sqrt(self.inertia or math.inf)

    def rigid_left_out(self, network: Network) -> Floats:
        """Leave-one-out residuals of the rigid model, which is not linear, by exact downdating."""
        if network.mark_count < 3:
            return np.full((2, network.size), np.nan)
        z, target = self.source, self.target
        weight = network.weight
        sums = [weight * z, weight * target, weight * z.conj() * target]
        if network.repeats:
            marks = network.marks
            sums = [to_complex(network.mark_sums(from_complex(s)))[marks] for s in sums]
            weight = network.mark_sums(weight)[marks]
        own_z, own_target, own_moment = sums
        with np.errstate(all="ignore"):
            share = 1 / (self.total_weight - weight)
            own_z *= share
            moment = self.moment - own_moment - own_z.conj() * own_target
            moment *= self.unit_ratio / np.abs(moment)
            return from_complex(target + own_target * share - moment * (z + own_z))

    def parameters(self, candidate: Candidate, variance: float | None) -> SimilarityParameters:
        """The parameters of a candidate whose variance of unit weight, per axis, is known."""

        def sd(cofactor: float) -> float | None:
            return math.sqrt(variance * cofactor) if variance is not None and cofactor else None

        factor = self.factor(candidate)
        shift = self.target_centre - factor * self.source_centre
        centre_shift = self.target_centre - self.unit_ratio * self.source_centre
        turning = 1 / self.inertia if candidate.terms > 1 else 0.0
        lever = (candidate.terms - 1) * abs(self.source_centre) ** 2 * turning
        return SimilarityParameters(
            shift_x=shift.real,
            shift_y=shift.imag,
            shift_sd=sd(1 / self.total_weight + lever),
            centre_shift_x=centre_shift.real,
            centre_shift_y=centre_shift.imag,
            centre_shift_sd=sd(1 / self.total_weight),
            rotation=math.degrees(cmath.phase(factor)),
            rotation_sd=sd(turning * (math.degrees(1) / (abs(factor) or math.inf)) ** 2),
            scale=abs(factor),
            scale_ppm=(abs(factor) / self.unit_ratio - 1) * 1e6 * (candidate == HELMERT),
            scale_ppm_sd=sd(turning * (1e6 / self.unit_ratio) ** 2 * (candidate == HELMERT)),
        )
