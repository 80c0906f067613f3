import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

from pmer.core import linkage as module
from pmer.core.linkage import cut, linkage
from pmer.errors import PmerError


@pytest.mark.parametrize("shape", [(2, 3), (40, 1), (300, 5), (2500, 20), (150, 400)])
def test_ward_is_scipys_tree(shape):
    points = np.random.default_rng(0).normal(size=shape) + 100
    np.testing.assert_allclose(linkage(points), hierarchy.linkage(points, "ward"), rtol=1e-9)


@pytest.mark.parametrize("method", ["ward", "average", "complete"])
@pytest.mark.parametrize("seed", range(3))
def test_negative_distances_give_scipys_tree_on_the_shifted_matrix(method, seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(1700, 4))
    offsets = -0.2 * (points**2).sum(1) - 3
    distances = pdist(points, "sqeuclidean") + squareform(offsets[:, None] + offsets, checks=False)
    assert distances.min() < 0
    distances -= distances.min()
    expected = hierarchy.linkage(np.sqrt(distances) if method == "ward" else distances, method)
    tree = linkage(points, method, offsets=offsets)
    np.testing.assert_allclose(tree, expected, atol=1e-6)
    assert hierarchy.is_valid_linkage(tree)


@pytest.mark.parametrize("method", ["ward", "average"])
def test_copies_and_ties_give_a_valid_tree(method):
    rng = np.random.default_rng(0)
    points = rng.integers(0, 3, (3000, 2)).astype(float)
    tree = linkage(points, method)
    assert hierarchy.is_valid_linkage(tree) and hierarchy.is_monotonic(tree)
    assert adjusted_rand_score(cut(tree, 9), points @ [1, 3]) == 1
    assert len(set(cut(tree, 50))) == 50


@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_gaps_that_float32_cannot_see_still_give_the_exact_tree(scale):
    rng = np.random.default_rng(0)
    points = scale * (rng.normal(size=(2400, 3)) + 1e4 * rng.integers(0, 2, (2400, 1)))
    np.testing.assert_allclose(linkage(points), hierarchy.linkage(points, "ward"), rtol=1e-6)


def test_cut_agrees_with_scipy():
    tree = linkage(np.random.default_rng(1).normal(size=(200, 3)))
    for k in (1, 2, 7, 200):
        assert adjusted_rand_score(cut(tree, k), hierarchy.cut_tree(tree, k).ravel()) == 1


def test_one_item_is_one_cluster_and_k_cannot_exceed_the_items():
    tree = linkage(np.ones((1, 3)))
    assert cut(tree, 1).tolist() == [0]
    with pytest.raises(PmerError, match="2 clusters of 1 items"):
        cut(tree, 2)


@pytest.mark.parametrize("method", ["ward", "average"])
def test_anchors_recover_planted_clusters(monkeypatch, method):
    monkeypatch.setattr(module, "EXACT_LIMIT", 500)
    monkeypatch.setattr(module, "ANCHORS", 200)
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 4, 3000)
    tree = linkage(10 * np.eye(4)[truth] + rng.normal(size=(3000, 4)), method)
    assert hierarchy.is_valid_linkage(tree)
    assert adjusted_rand_score(cut(tree, 4), truth) > 0.999
