"""Partitions a set into maximal linear patches: the MMD paper's Algorithm 1.

A patch grows from a seed along the k-nearest-neighbour graph, while every pair in it satisfies

    geodesic distance / Euclidean distance < θ.   (Eq. 11)

Departures from the paper, and cases that it leaves open:

- The seed is the densest unassigned sample, not a random one, so results are deterministic.
- Duplicate samples are one node of the graph, and share a patch.
- Samples in different connected components never share a patch.
- A patch of at most k samples merges with the adjacent patch that adds the least variance. The
  paper says only "based on PCA".
"""

import numpy as np
from numpy.typing import NDArray

from streamrec.api import Labels, Matrix

DEFAULT_THETA = 1.1
DEFAULT_NEIGHBOUR_COUNT = 12


def split_into_patches(
    samples: Matrix, theta: float = DEFAULT_THETA, neighbour_count: int = DEFAULT_NEIGHBOUR_COUNT
) -> list[Matrix]:
    """Return the rows of `samples` (n, d) that belong to each patch."""
    min_samples_to_split = 2 * (neighbour_count + 1)
    if len(samples) < min_samples_to_split:
        return [samples]
    # Importing SciPy takes longer than fitting a gallery of small sets.
    from scipy.spatial.distance import pdist, squareform

    distances = squareform(pdist(samples))
    unique_rows, unique_index_by_row = np.unique(distances.argmin(axis=1), return_inverse=True)
    if len(unique_rows) < min_samples_to_split:
        return [samples]
    distances = distances[np.ix_(unique_rows, unique_rows)]
    neighbours = distances.argsort(axis=1, kind="stable")[:, 1 : neighbour_count + 1]
    patch_ids = grow_patches(distances, neighbours, theta)
    patch_ids = _merge_small_patches(samples[unique_rows], patch_ids, neighbours)
    return [
        samples[patch_ids[unique_index_by_row] == patch_id] for patch_id in np.unique(patch_ids)
    ]


def grow_patches(distances: Matrix, neighbours: Labels, theta: float) -> Labels:
    """Return (n,) patch ids, from Euclidean `distances` (n, n) and `neighbours` (n, k)."""
    edge_lengths = np.take_along_axis(distances, neighbours, axis=1)
    is_linear = _find_linear_pairs(distances, neighbours, edge_lengths, theta)
    patch_ids = np.full(len(distances), -1, dtype=np.intp)
    for seed in edge_lengths.sum(axis=1).argsort(kind="stable"):
        if patch_ids[seed] >= 0:
            continue
        patch_ids[seed] = seed
        members, can_join = [seed], is_linear[seed].copy()
        for member in members:  # breadth-first: the loop appends to `members`
            for candidate in neighbours[member]:
                if patch_ids[candidate] < 0 and can_join[candidate]:
                    patch_ids[candidate] = seed
                    members.append(candidate)
                    can_join &= is_linear[candidate]
    return patch_ids


def _find_linear_pairs(
    distances: Matrix, neighbours: Labels, edge_lengths: Matrix, theta: float
) -> NDArray[np.bool_]:
    """Return (n, n): whether each pair satisfies Eq. 11."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    row_starts = np.arange(0, neighbours.size + 1, neighbours.shape[1])
    entries = edge_lengths.ravel(), neighbours.ravel(), row_starts
    graph = csr_array(entries, shape=distances.shape, dtype=np.float64)
    with np.errstate(invalid="ignore"):  # 0 / 0 on the diagonal
        is_linear: NDArray[np.bool_] = np.less(dijkstra(graph, directed=False) / distances, theta)
        return is_linear


def _merge_small_patches(samples: Matrix, patch_ids: Labels, neighbours: Labels) -> Labels:
    """Return (n,) patch ids after merging patches of at most k samples, by Ward's criterion."""
    patch_ids = np.unique(patch_ids, return_inverse=True)[1]
    sizes = np.bincount(patch_ids).astype(float)
    sums = np.zeros((len(sizes), samples.shape[1]))
    np.add.at(sums, patch_ids, samples)
    while sizes.min() <= neighbours.shape[1]:
        smallest_ids = np.flatnonzero(sizes == sizes.min())
        # Break ties by the largest norm, so that the result is independent of the sample order.
        source_id = smallest_ids[np.vecdot(sums[smallest_ids], sums[smallest_ids]).argmax()]
        is_member = patch_ids == source_id
        adjacent_ids = np.setdiff1d(patch_ids[neighbours[is_member]], source_id)
        adjacent_sizes = sizes[adjacent_ids]
        offsets = sums[adjacent_ids] / adjacent_sizes[:, None] - sums[source_id] / sizes[source_id]
        costs = np.vecdot(offsets, offsets) * adjacent_sizes / (adjacent_sizes + sizes[source_id])
        target_id = adjacent_ids[costs.argmin()]
        patch_ids[is_member] = target_id
        sums[target_id] += sums[source_id]
        sizes[target_id] += sizes[source_id]
        sizes[source_id] = np.inf
    return patch_ids
