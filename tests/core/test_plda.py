import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.linalg import subspace_angles
from scipy.spatial.distance import squareform
from scipy.stats import multivariate_normal

from pmer.core.plda import Plda, log_likelihood_ratios, train_plda
from pmer.errors import PmerError
from pmer.experiments.listener_space import train_listener_space
from pmer.speech.clustering import Request, cluster
from pmer.speech.emotion_space import train
from pmer.speech.settings import ClusterSettings, PldaSettings

PAPER = PldaSettings(method="em", centre_speakers=False)
BOTH = pytest.mark.parametrize("settings", [PAPER, PldaSettings()], ids=["em", "shrinkage"])


def planted(classes, each, dimensions=8, seed=0):
    rng = np.random.default_rng(seed)
    mean, f, g = (
        rng.normal(size=shape) for shape in (dimensions, (dimensions, 2), (dimensions, 3))
    )
    noise, labels = rng.uniform(0.2, 1, dimensions), np.repeat(np.arange(classes), each)
    vectors = mean + rng.normal(size=(classes, 2))[labels] @ f.T
    vectors += rng.normal(size=(len(labels), 3)) @ g.T + rng.normal(0, noise**0.5, vectors.shape)
    return Plda(mean, f, g, noise, np.empty(0)), vectors, labels


def covariances(plda):
    return plda.between @ plda.between.T, plda.within @ plda.within.T + np.diag(plda.noise)


def dense_log_density(plda, rows):
    """Of vectors that share a class."""
    between, within = covariances(plda)
    joint = np.kron(np.ones((len(rows), len(rows))), between) + np.kron(np.eye(len(rows)), within)
    return multivariate_normal(np.tile(plda.mean, len(rows)), joint).logpdf(np.ravel(rows))


def same_class_scores(space, first, second):
    return log_likelihood_ratios(space.project(first), space.project(second), space.variances)


def fit(vectors, labels, settings, speakers=None, **options):
    size = vectors.shape[1]
    return train(vectors, labels.astype(str), speakers, settings, summary_size=size, **options)


def test_the_ratio_is_that_of_dense_gaussians():
    plda, vectors, _ = planted(3, 2)
    alone = np.array([dense_log_density(plda, [row]) for row in vectors])
    together = [[dense_log_density(plda, [a, b]) for b in vectors] for a in vectors]
    transform, variances = plda.diagonalise()
    points = (vectors - plda.mean) @ transform
    ratios = log_likelihood_ratios(points, points, variances)
    np.testing.assert_allclose(ratios, together - alone - alone[:, None], atol=1e-9)


@pytest.mark.parametrize("dimensions", [6, 40], ids=["more vectors", "more dimensions"])
def test_the_objective_is_the_likelihood_and_never_falls(dimensions):
    _, vectors, labels = planted(4, [3, 5, 1, 7], dimensions)
    before, after = (
        train_plda(vectors, labels, rank=2, within_rank=3, iterations=count) for count in (20, 21)
    )
    dense = sum(dense_log_density(before, vectors[labels == label]) for label in range(4))
    assert after.log_likelihoods[-1] == pytest.approx(dense / len(vectors))
    assert np.diff(after.log_likelihoods).min() > -1e-9


def test_columns_of_rounding_error_are_ignored():
    _, vectors, labels = planted(4, 20)
    dust = np.random.default_rng(0).normal(0, 1e-23, (80, 3))
    space = fit(np.hstack([vectors, dust]), labels, PAPER)
    quiet, woken = (np.hstack([vectors, 0 * dust + value]) for value in (0, 1))
    scores = same_class_scores(space, quiet, quiet)
    np.testing.assert_allclose(same_class_scores(space, woken, woken), scores, atol=1e-3)


def test_planted_parameters_are_recovered():
    truth, vectors, labels = planted(1500, 6, 12)
    fitted = train_plda(vectors, labels, rank=2, within_rank=3, iterations=60)
    for found, wanted in zip(covariances(fitted), covariances(truth), strict=True):
        assert np.linalg.norm(found - wanted) < 0.08 * np.linalg.norm(wanted)
    np.testing.assert_allclose(fitted.noise, truth.noise, atol=0.08)


@pytest.mark.parametrize("linkage", ["ward", "average", "complete"])
def test_the_papers_tree_is_scipys_on_minus_the_log_ratio(linkage):
    _, vectors, labels = planted(4, 12)
    space = fit(vectors, labels, PAPER)
    plain = ClusterSettings(linkage, "never", find_voices=False, adaptation=0, refine=False)
    distances = -squareform(same_class_scores(space, vectors, vectors), checks=False).astype(float)
    assert distances.min() < 0
    distances -= distances.min()
    expected = hierarchy.linkage(distances**0.5 if linkage == "ward" else distances, linkage)
    tree = cluster(space, vectors, None, plain, Request(4)).tree
    np.testing.assert_array_equal(tree[:, :2], expected[:, :2])
    np.testing.assert_allclose(tree[:, 2], expected[:, 2], rtol=1e-3, atol=0.01)


def listeners(vectors, labels, settings):
    return train_listener_space(vectors.astype("f4"), labels.astype(str), settings, seed=0)


def test_little_shrinkage_spans_fishers_subspace():
    _, vectors, labels = planted(3, 200)
    means = np.array([vectors[labels == label].mean(0) for label in range(3)])
    fisher = np.linalg.solve(np.cov((vectors - means[labels]).T), (means[1:] - means[0]).T)
    settings = PldaSettings(shrinkage=1e-6)
    space, classifier = listeners(vectors, labels, settings), fit(vectors, labels, settings)
    for ours in (space.transform, classifier.relative[:, :2], classifier.absolute[:, :2]):
        assert subspace_angles(ours / space.scaling.deviations[:, None], fisher).max() < 0.01


def test_new_vectors_have_unit_variance_within_a_class_even_in_many_dimensions():
    _, vectors, labels = planted(3, 300, 400)
    space = listeners(vectors[::10], labels[::10], PldaSettings())
    points = space.scaling.apply(vectors[5::10] - space.mean) @ space.transform
    variances = points.reshape(3, 30, 2).var(1).mean(0)
    assert np.all((variances > 0.5) & (variances < 2))


@BOTH
def test_scores_are_symmetric_and_tell_unseen_classes_apart(settings):
    _, vectors, labels = planted(60, 6, 20)
    scores = listeners(vectors[:300], labels[:300], settings).similarities(vectors[300:])
    same = labels[300:, None] == labels[300:]
    np.testing.assert_allclose(scores, scores.T, atol=1e-3)
    assert scores[same].mean() > 0 > scores[~same].mean()


@BOTH
def test_the_order_of_the_vectors_does_not_matter(settings):
    _, vectors, labels = planted(4, 15)
    speakers, order = (np.arange(60) % 5).astype(str), np.random.default_rng(0).permutation(60)
    points = [
        fit(vectors[at], labels[at], settings, speakers[at]).project(vectors)
        for at in (slice(None), order)
    ]
    np.testing.assert_allclose(*(each @ each.T for each in points), atol=0.05)


@BOTH
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("each", "dimensions"), [(4, 50), ([4, 4, 1], 50), ([2, 1, 1], 5), (4, 1)])
def test_little_data_trains(settings, each, dimensions):
    _, vectors, labels = planted(3, each, dimensions)
    vectors = np.column_stack([vectors + 10_000, np.full(len(vectors), 7)])
    assert np.isfinite(fit(vectors, labels, settings).project(vectors)).all()
    assert np.isfinite(listeners(vectors, labels, settings).similarities(vectors)).all()


@BOTH
def test_the_rank_is_limited(settings):
    _, vectors, labels = planted(30, 4)
    assert listeners(vectors, labels, PldaSettings(settings.method, 1)).transform.shape == (8, 1)
    assert listeners(vectors[:8], labels[:8], settings).transform.shape == (8, 1)


@BOTH
def test_refusals(settings):
    _, vectors, labels = planted(3, 4)
    for cause, rows, classes in (
        ("needs repeats", vectors, np.arange(12)),
        ("at least two classes", vectors, 0 * labels),
        ("all the same", 0 * vectors, labels),
        ("not finite", np.nan * vectors, labels),
    ):
        with pytest.raises(PmerError, match=cause):
            fit(rows, classes, settings)


def test_an_offset_between_corpora_is_not_taken_for_an_emotion():
    rng = np.random.default_rng(0)
    labels, corpora = np.repeat([0, 1, 1, 2], 50), np.repeat([0, 1], 100)
    vectors = 4 * np.eye(3, 6)[labels] + 4 * np.eye(6)[5] * corpora[:, None]
    vectors += rng.normal(size=vectors.shape)
    space = fit(vectors, labels, PldaSettings(), corpora=corpora.astype(str))
    weights = np.linalg.norm(space.relative / space.scaling.deviations[:, None], axis=1)
    assert weights[5] < 0.25 * weights[:3].min()


def test_speakers_with_one_emotion_each_still_train():
    _, vectors, labels = planted(3, 20)
    speakers = (np.arange(60) // 10).astype(str)
    with_ids, without = (fit(vectors, labels, PldaSettings(), s) for s in (speakers, None))
    np.testing.assert_array_equal(with_ids.relative, without.relative)
