"""The weighted sums that determine a linear transformation, with points as complex numbers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Complexes, Floats, to_complex

_MIRROR_GAIN = 4  # A reflection must halve the RMSE, so that noise alone never shows one.


@dataclass(frozen=True, eq=False)
class Moments:
    """`source` (z) and `target` (Z) are about their centroids.

    `inertia` is Σw|z|² and `direct` is Σw z̄ Z.
    """

    source_centre: complex
    target_centre: complex
    source: Complexes
    target: Complexes
    weight: Floats
    inertia: float
    direct: complex

    @classmethod
    def of(cls, source: Floats, target: Floats, weight: Floats) -> Moments:
        """Take the sums over (2, n) points."""
        (source_centre, z), (target_centre, image) = (
            _centred(side, weight) for side in (source, target)
        )
        weighted = z.conj() * weight
        inertia, direct = float((weighted * z).sum().real), complex((weighted * image).sum())
        return cls(source_centre, target_centre, z, image, weight, inertia, direct)

    def is_mirrored(self) -> bool:
        """Whether the affine fit Z = a z + b z̄ has |b| > |a|, and clearly beats Helmert."""
        weighted = self.source * self.weight
        skew, reflected = (complex((weighted * side).sum()) for side in (self.source, self.target))
        determinant = self.inertia**2 - abs(skew) ** 2
        a = self.inertia * self.direct - skew.conjugate() * reflected
        b = self.inertia * reflected - skew * self.direct
        if determinant <= 0 or abs(b) <= abs(a):
            return False
        total = float(np.abs(self.target) ** 2 @ self.weight)
        by_affine = (a.conjugate() * self.direct + b.conjugate() * reflected).real / determinant
        by_helmert = abs(self.direct) ** 2 / self.inertia
        return _MIRROR_GAIN * (total - by_affine) < total - by_helmert


def _centred(points: Floats, weight: Floats) -> tuple[complex, Complexes]:
    # Offsets from one of the points keep the digits that large coordinates would lose in a sum.
    offsets = points - points[:, :1]
    mean = np.einsum("ij,j->i", offsets, weight)[:, None] / weight.sum()
    return complex(*(points[:, :1] + mean)[:, 0]), to_complex(offsets - mean)
