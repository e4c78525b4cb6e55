"""Lower bounds on the ProNN distance, from one float32 pass over the gallery.

In the notation of pronn.py, let D = ‖δ‖² and q = ‖Bᵀδ‖²/D. Where D > 8q, Jensen's inequality gives

    distance² ≥ (D − 4q + √(D (D − 8q))) / 2,

which still holds with D rounded down and q rounded up.
"""

from collections.abc import Sequence

import numpy as np

from streamrec.api import AffineHull, Vector

_MIN_NORM = 1e-12
"""Products of smaller norms could underflow in float32."""


class LowerBounds:
    # Features that overflow float32 give NaN, and therefore a bound of 0.
    @np.errstate(over="ignore", invalid="ignore")
    def __init__(self, gallery: Sequence[AffineHull]) -> None:
        variances = np.concatenate([hull.variances for hull in gallery])
        self.means = np.array([hull.mean for hull in gallery], dtype=np.float32)
        self.squared_norms = np.vecdot(self.means, self.means).astype(np.float64)
        self.norms = np.sqrt(self.squared_norms)
        # (sum of ranks, d): every hull's directions, each times its standard deviation.
        self.axes = np.concatenate([hull.basis.T for hull in gallery], dtype=np.float32)
        self.axes *= np.sqrt(variances).astype(np.float32)[:, None]
        self.hull_indices = np.repeat(np.arange(len(gallery)), [hull.rank for hull in gallery])
        self.mean_projections = np.concatenate([hull.mean @ hull.basis for hull in gallery])
        self.mean_projections *= np.sqrt(variances)
        self.total_variances = np.bincount(self.hull_indices, variances, len(gallery))
        # Bounds the rounding error of a dot product, relative to the product of the norms.
        self.relative_error = (self.means.shape[1] + 8) * float(np.finfo(np.float32).eps)

    @np.errstate(over="ignore", invalid="ignore", divide="ignore")
    def compute_bounds(self, probe: AffineHull) -> Vector:
        """Return (hulls,): a lower bound on each hull's distance from `probe`."""
        probe_axes = probe.basis * np.sqrt(probe.variances)
        probe_rows = np.vstack([probe.mean, probe_axes.T]).astype(np.float32)
        products = probe_rows @ self.means.T
        # The two blocks of Bᵀδ, and then ‖Bᵀδ‖².
        probe_block = products[1:] - (probe_rows[1:] @ probe_rows[0])[:, None]
        hull_block = self.axes @ probe_rows[0] - self.mean_projections
        squared_projections = np.einsum("ij,ij->j", probe_block, probe_block) + np.bincount(
            self.hull_indices, hull_block * hull_block, len(self.means)
        )

        squared_norm = probe.mean @ probe.mean
        norm_sums = self.norms + (np.sqrt(squared_norm) + _MIN_NORM)
        axes_norms = np.sqrt(self.total_variances + probe.variances.sum()) + _MIN_NORM
        squared_offsets = self.squared_norms + squared_norm - 2 * products[0]
        d = squared_offsets - self.relative_error * norm_sums * norm_sums
        q = (np.sqrt(squared_projections) + self.relative_error * axes_norms * norm_sums) ** 2 / d
        bounds = np.sqrt((d - 4 * q + np.sqrt(d * (d - 8 * q))) / 2)
        valid_bounds: Vector = np.where(
            (d > _MIN_NORM) & (d > 8 * q) & (bounds < np.inf), bounds, 0
        )
        return valid_bounds
