"""Linear discriminants: directions that maximise between-class over within-class scatter."""

import numpy as np
from scipy.linalg import eigh

from streamrec.api import Labels, Matrix

_RELATIVE_RIDGE = 0.01
"""A fraction of the mean scatter. With one sample per person, the within-class scatter is 0."""
_MIN_RELATIVE_EIGENVALUE = 1e-9


def compute_discriminants(
    between_rows: Matrix, within_rows: Matrix, max_count: int | None = None
) -> Matrix:
    """Solve BᵀB w = λ (WᵀW + ridge × I) w, for B = `between_rows` and W = `within_rows`.

    Both inputs are (rows, d). Return (d, count): the eigenvectors by descending λ, each scaled to
    unit within-class scatter.
    """
    between_scatter, within_scatter = between_rows.T @ between_rows, within_rows.T @ within_rows
    dimensions, between_trace = len(between_scatter), np.trace(between_scatter)
    if not between_trace > 0:
        return np.empty((dimensions, 0))
    scatter_trace = max(np.trace(within_scatter), _RELATIVE_RIDGE * between_trace)
    ridge = _RELATIVE_RIDGE * scatter_trace / dimensions
    eigenvalues, eigenvectors = eigh(between_scatter, within_scatter + ridge * np.eye(dimensions))
    is_significant = eigenvalues > _MIN_RELATIVE_EIGENVALUE * eigenvalues[-1]
    discriminants: Matrix = eigenvectors[:, is_significant][:, ::-1][:, :max_count]
    return discriminants


def compute_lda_directions(samples: Matrix, labels: Labels) -> Matrix:
    """Return (d, at most classes − 1): Fisher's linear discriminants of `samples` (n, d)."""
    _, class_indices, class_sizes = np.unique(labels, return_inverse=True, return_counts=True)
    means = np.zeros((len(class_sizes), samples.shape[1]))
    np.add.at(means, class_indices, samples / class_sizes[class_indices, None])
    between_rows = (means - samples.mean(axis=0)) * np.sqrt(class_sizes)[:, None]
    return compute_discriminants(between_rows, samples - means[class_indices], len(means) - 1)
