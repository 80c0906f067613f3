"""Where the lines of a dendrogram go."""

import numpy as np

from pmer.arrays import Array


def layout(tree: Array, most: int) -> tuple[Array, Array]:
    """The `most` highest merges, as four (position, height) corners each; and the leaves' order.

    SciPy's own layout recurses, and so fails on deep trees.
    """
    tree = np.asarray(tree, float).reshape(-1, 4)
    count = len(tree) + 1
    children, sizes = tree[:, :2].astype(int), np.concatenate([np.ones(count), tree[:, 3]])
    left = np.zeros(2 * count - 1)  # where each node's leaves begin
    for node, (a, b) in zip(range(2 * count - 2, 0, -1), children[::-1].tolist(), strict=False):
        left[a], left[b] = left[node], left[node] + sizes[a]
    x, y = left + (sizes - 1) / 2, np.concatenate([np.zeros(count), tree[:, 2]])
    (a, b), height = children[-most:].T, tree[-most:, 2]
    corners = np.array([[x[a], y[a]], [x[a], height], [x[b], height], [x[b], y[b]]])
    return corners.transpose(2, 0, 1), np.argsort(left[:count])
