"""The inverse Cholesky factor of a covariance matrix, built a panel at a time.

numpy has no triangular solver, and one call to factor 10,000 marks could not be cancelled. Panels
need only matrix products, and half the memory of the square matrix.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..arrays import Complexes, Floats, Indices, blocks
from ..progress import Progress, unwatched
from .covariance import Covariance

Numbers = TypeVar("Numbers", Floats, Complexes)

_PANEL = 256


def real_product(matrix: Floats, columns: Numbers) -> Numbers:
    """A real matrix times real or complex columns, without making the matrix complex."""
    product: Numbers = (matrix @ np.ascontiguousarray(columns).view(float)).view(columns.dtype)
    return product


@dataclass(frozen=True, eq=False)
class Whitener:
    """W, lower triangular, with W K W' = I. A panel holds some rows up to the diagonal."""

    panels: list[Floats]

    @classmethod
    def of(
        cls,
        covariance: Covariance,
        positions: Floats,
        noise: Floats,
        progress: Progress = unwatched,
    ) -> Whitener:
        """Factor the covariance of signal plus noise at the marks."""
        whitener = cls([])
        for rows in blocks(len(noise), _PANEL):
            progress((rows.start / len(noise)) ** 3)
            block = covariance.between(positions[:, : rows.stop], positions[:, rows])
            known = whitener.whiten(block[: rows.start])
            rest = block[rows] + np.diag(noise[rows]) - known.T @ known
            corner = np.linalg.inv(np.linalg.cholesky(rest))
            whitener.panels.append(np.hstack([-corner @ whitener.back(known).T, corner]))
        return whitener

    def whiten(self, columns: Numbers) -> Numbers:
        """W times (n, k) columns."""
        parts = [real_product(panel, columns[: panel.shape[1]]) for panel in self.panels]
        return np.concatenate(parts) if parts else columns

    def back(self, columns: Numbers) -> Numbers:
        """W' times (n, k) columns."""
        result = np.zeros_like(columns)
        for panel in self.panels:
            end = panel.shape[1]
            result[:end] += real_product(panel.T, columns[end - len(panel) : end])
        return result

    def precision(self, partners: Indices) -> Floats:
        """The entry (i, partners[i]) of the inverse covariance, for each mark i."""
        result = np.zeros(len(partners))
        for panel in self.panels:
            own = np.flatnonzero(partners[: panel.shape[1]] < panel.shape[1])
            result[own] += np.einsum("ij,ij->j", panel[:, own], panel[:, partners[own]])
        return result
