"""EM, PLDA and linkage on generated data, on one thread."""

import importlib.util
import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import kaldiio
import numpy as np
from scipy.linalg import subspace_angles
from scipy.spatial.distance import squareform
from sklearn.mixture import GaussianMixture

from pmer.arrays import Array
from pmer.core.gmm import Gmm, train_gmm
from pmer.core.linkage import linkage
from pmer.core.plda import Plda, log_likelihood_ratios, ratio_terms, train_plda
from scripts.benchmark.timing import difference, kaldi, timed, versus


def blobs(count: int, width: int, classes: int, spread: float = 1) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    labels = np.arange(count) % classes
    return rng.normal(0, spread, (classes, width))[labels] + rng.normal(size=(count, width)), labels


def em() -> Iterator[str]:
    frames = blobs(500_000, 39, 100, 0.7)[0].astype(np.float32)
    for components in (64, 512):
        yield from _em_rows(frames, train_gmm(frames[:20_000], components, 1))


def _em_rows(frames: Array, gmm: Gmm) -> Iterator[str]:
    job = f"one EM iteration, 500,000 × 39, K = {len(gmm.weights)}"
    own = timed(lambda: gmm.maximise(gmm.statistics(frames)).history[-1])
    means, precisions = gmm.means * gmm.scale + gmm.centre, 1 / (gmm.variances * gmm.scale**2)

    def scikit_learn() -> float:
        # `fit` would add an initialisation and a last E step to the one iteration.
        peer = GaussianMixture(len(means), covariance_type="diag")
        parameters = gmm.weights, means, np.sqrt(precisions)
        peer.weights_, peer.means_, peer.precisions_cholesky_ = (
            each.astype("f4") for each in parameters
        )
        likelihood, log_posteriors = peer._e_step(frames)
        peer._m_step(frames, log_posteriors)
        return likelihood

    yield versus(job, own, "scikit-learn, float32", scikit_learn, difference)
    with TemporaryDirectory() as folder:
        ark, model, sums, new = (
            Path(folder, name) for name in ("f.ark", "0.mdl", "0.acc", "1.mdl")
        )
        kaldiio.save_ark(
            str(ark), {f"{n:04}": part for n, part in enumerate(np.split(frames, 1000))}
        )
        parts = {
            "WEIGHTS": gmm.weights[None],
            "MEANS_INVVARS": means * precisions,
            "INV_VARS": precisions,
        }
        rows = {
            tag: "\n".join(" ".join(map(str, row)) for row in part) for tag, part in parts.items()
        }
        blocks = (f"<{tag}> [ {text} ]" for tag, text in rows.items())
        model.write_text("\n".join(["<DiagGMM>", *blocks, "</DiagGMM>", ""]))

        def theirs() -> float:
            log = kaldi("gmm-global-acc-stats", model, f"ark:{ark}", sums)
            kaldi("gmm-global-est", model, sums, new)
            return float(re.findall(r"Overall likelihood per frame = (\S+)", log)[0])

        yield versus(job, own, "Kaldi", theirs, difference)
    terms, weights = np.ones((80, 1000), "f4"), np.ones((len(means), 80), "f4")
    yield versus(
        job,
        own,
        "its two matrix products",
        lambda: [(weights @ terms @ terms.T)[0, 0] for _ in range(500)],
        lambda *_: "",
    )


def plda() -> Iterator[str]:
    vectors, labels = blobs(3000, 2496, 5, 0.3)
    single = vectors.astype(np.float32)
    own = timed(lambda: train_plda(single, labels, rank=4, within_rank=40, iterations=10).between)

    def train() -> Array:
        peer = _speechbrain().PLDA(rank_f=4, nb_iter=10)
        peer.plda(_statistics(vectors, labels))
        return peer.F

    def angle(ours: Array, theirs: Array) -> str:
        return f"F within {np.degrees(subspace_angles(ours, theirs).max()):.1f}°"

    yield versus(
        "PLDA by EM, N = 3,000, D = 2,496, 10 iterations", own, "SpeechBrain", train, angle
    )
    points, labels = blobs(5000, 200, 250)
    model = train_plda(points, labels, rank=200, within_rank=40, iterations=3)

    def score() -> Array:
        transform, variances = model.diagonalise()
        placed = ((points - model.mean) @ transform).astype(np.float32)
        return log_likelihood_ratios(placed, placed, variances.astype(np.float32))

    job, own = "all PLDA pairs, N = 5,000, D = 200", timed(score)
    for peer, checks in (("SpeechBrain", True), ("SpeechBrain without its id checks", False)):
        yield versus(job, own, peer, partial(_peer_scores, points, model, checks), difference)


def trees() -> Iterator[str]:
    yield from (_average(width) for width in (4, 20))  # PLDA on five emotions has rank 4
    yield _ward(10_000)


def _average(width: int) -> str:
    points, variances = blobs(10_000, width, 8)[0], np.linspace(3, 0.3, width)

    def ours() -> Array:
        positions, offsets = ratio_terms(points, variances)
        return linkage(positions, "average", offsets=offsets)

    def theirs() -> Array:
        distances = squareform(log_likelihood_ratios(points, points, variances), checks=False)
        np.subtract(distances.max(), distances, out=distances)
        return _fastcluster().linkage(distances, "average", preserve_input=False)

    job = f"PLDA scores and average linkage, N = 10,000, D = {width}"
    return versus(job, timed(ours), "fastcluster", theirs, _same_tree)


def large_ward() -> Iterator[str]:
    yield _ward(100_000)


def _ward(count: int) -> str:
    points = blobs(count, 20, 8)[0]
    job, own = f"Ward, N = {count:,}, D = 20", timed(lambda: linkage(points))
    return versus(
        job,
        own,
        "fastcluster's linkage_vector",
        lambda: _fastcluster().linkage_vector(points, "ward"),
        _same_tree,
    )


def _same_tree(ours: Array, theirs: Array) -> str:
    same = np.array_equal(ours[:, :2], np.sort(theirs[:, :2])) and np.allclose(ours, theirs)
    return "same tree" if same else f"heights {difference(ours[:, 2], theirs[:, 2])}"


def _fastcluster() -> Any:
    return importlib.import_module("fastcluster")


@cache
def _speechbrain() -> Any:
    """Its PLDA file alone, which needs no torch."""
    package = importlib.util.find_spec("speechbrain")
    path = package and package.origin and Path(package.origin).parent / "processing/PLDA_LDA.py"
    spec = path and importlib.util.spec_from_file_location("PLDA_LDA", path)
    if not spec or not spec.loader:
        raise ImportError("speechbrain")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def _statistics(vectors: Array, labels: Array) -> Any:
    names, none = (
        np.array([f"{n:05}" for n in range(len(vectors))], object),
        np.full(len(vectors), None),
    )
    models = np.array([f"{n:05}" for n in labels], object)
    return _speechbrain().StatObject_SB(
        models, names, none, none, np.ones((len(vectors), 1)), vectors.copy()
    )


def _peer_scores(points: Array, model: Plda, checks: bool) -> Array:
    peer, everyone = _speechbrain(), _statistics(points, np.arange(len(points)))
    trials = peer.Ndx()  # its constructor would spend long on a mask that is all true
    trials.modelset, trials.segset = everyone.modelset, everyone.segset
    trials.trialmask = np.ones((len(points),) * 2, bool)
    within = model.within @ model.within.T + np.diag(model.noise)
    return peer.fast_PLDA_scoring(
        everyone, everyone, trials, model.mean, model.between, within, check_missing=checks
    ).scoremat
