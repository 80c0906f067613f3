"""From labelled vectors to the PLDA space in which clips are compared and clustered."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError
from pmer.models.speech.algebra import (
    group_means,
    leading_axes,
    mean_square,
    principal_axes,
    renumber,
    ridge,
)
from pmer.models.speech.plda import log_likelihood_ratios, number_classes, train_plda
from pmer.models.speech.scaling import Scaling, fit_scaling
from pmer.models.speech.voices import VoiceSpace, train_voice_space
from pmer.settings.speech import PldaSettings

# Leaving some of each speaker's mean in teaches the model to ignore speakers that are not centred.
_CENTRING = 0.7
_FOLDS = 5
_ONE_FOLD_FROM = 3000  # vectors; one held-out fold is then enough


@dataclass(frozen=True)
class EmotionSpace:
    """A PLDA model in diagonal form. The baseline, which fits nothing, has no `transform`."""

    classes: Array
    mean: Array  # dimensions
    transform: Array | None = None  # dimensions × rank; gives unit variance within a class
    variances: Array | None = None  # between classes, along each of those axes
    class_scores: Array | None = None  # rank × classes; regresses the classes on those axes
    scaling: Scaling | None = None  # comes before `transform`
    voice_space: VoiceSpace | None = None

    def check(self, vectors: Array) -> None:
        if len(vectors.shape) != 2 or vectors.shape[1] != len(self.mean):
            raise PmerError(
                f"the model takes vectors of {len(self.mean)} dimensions, "
                f"and these have {vectors.shape[-1]}"
            )

    def standardise(self, vectors: Array, centre: Array) -> Array:
        """Rows about `centre`, in the units that `transform` takes."""
        centred = np.asarray(vectors - centre, np.float32)
        if not np.isfinite(centred).all():
            raise PmerError("a vector holds a value that is not finite")
        return self.scaling.apply(centred) if self.scaling else centred


def train(
    vectors: Array,
    classes: Array,
    speakers: Array | None,
    settings: PldaSettings,
    *,
    summary_size: int,
    corpora: Array | None = None,
    seed: int = 0,
) -> EmotionSpace:
    """Each row of `vectors` is a supervector followed by `summary_size` statistics.

    An empty speaker is unknown. A speaker's id belongs to its corpus.
    """
    vectors = np.asarray(vectors, np.float32)
    if not np.isfinite(vectors).all():
        raise PmerError("a training vector holds a value that is not finite")
    if settings.method == "none":
        return EmotionSpace(np.unique(classes), np.zeros(vectors.shape[1], np.float32))
    if settings.rank < 1 or settings.within_rank < 0 or settings.shrinkage <= 0:
        raise PmerError("PLDA needs rank >= 1, within_rank >= 0 and shrinkage > 0")
    names, index = number_classes(classes)
    if np.all(vectors == vectors[0]):
        raise PmerError("PLDA cannot learn from vectors that are all the same")
    mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    corpus = np.zeros(len(index), int) if corpora is None else renumber(corpora)
    speaker = _telling_speakers(speakers, corpus, index)

    rows, scaling, voice_space = vectors - mean, None, None
    if settings.centre_speakers and corpus.any():
        rows -= _offsets(rows, _telling_speakers(corpus.astype(str), corpus, index), index)
    centred_as = speaker if settings.centre_speakers else np.full(len(index), -1)
    if settings.method == "em":
        rows -= _offsets(rows, centred_as, index)
        transform, variances = train_plda(
            rows,
            index,
            rank=settings.rank,
            within_rank=settings.within_rank,
            iterations=settings.iterations,
            seed=seed,
        ).diagonalise()
        shares = np.bincount(index) / len(index)
        class_scores = (group_means(rows, index) @ transform / (1 + variances)).T * np.sqrt(shares)
    else:
        scaling = fit_scaling(rows - _offsets(rows, speaker, index), summary_size)
        rows = scaling.apply(rows)
        voice_space = train_voice_space(rows, speaker, summary_size)
        rows -= _CENTRING * _offsets(rows, centred_as, index)
        transform, variances, class_scores = _shrunk_plda(rows, index, speaker, settings, seed)
    if not len(variances):
        raise PmerError("PLDA found no difference between the classes")
    return EmotionSpace(
        names, mean, transform.astype(np.float32), variances, class_scores, scaling, voice_space
    )


def same_class_scores(space: EmotionSpace, vectors_a: Array, vectors_b: Array) -> Array:
    """log p(same class) / p(different classes) for each row of `vectors_a` with each of `vectors_b`."""
    if space.transform is None or space.variances is None:
        raise PmerError("the baseline has no PLDA model, and so no likelihood ratio")
    space.check(vectors_a)
    space.check(vectors_b)
    a = space.standardise(vectors_a, space.mean) @ space.transform
    same = vectors_b is vectors_a
    b = a if same else space.standardise(vectors_b, space.mean) @ space.transform
    return log_likelihood_ratios(a, b, space.variances)


def _telling_speakers(speakers: Array | None, corpus: Array, classes: Array) -> Array:
    """Speakers numbered from 0, and −1 for one who is unknown or has a single class.

    With a single class there is no telling the speaker's offset from the emotion.
    """
    numbers = np.full(len(classes), -1)
    if speakers is not None:
        index = renumber(renumber(speakers) * (corpus.max() + 1) + corpus)
        pairs = np.unique(np.column_stack([index, classes]), axis=0)
        telling = (np.bincount(pairs[:, 0]) > 1)[index] & (np.asarray(speakers) != "")
        numbers[telling] = renumber(index[telling])
    return numbers


def _offsets(rows: Array, speakers: Array, classes: Array) -> Array:
    """Each row's speaker's offset, allowing for that speaker's own mix of classes."""
    known = speakers >= 0
    if not known.any():
        return np.zeros(1, rows.dtype)
    groups = renumber(speakers)
    means = group_means(rows, groups)
    mixes = group_means(np.eye(classes.max() + 1, dtype=rows.dtype)[classes], groups)
    shares = group_means(np.eye(groups.max() + 1, dtype=rows.dtype)[groups], classes)
    class_means = effects = group_means(rows, classes)
    for _ in range(3):
        offsets = means - mixes @ effects
        if not known.all():
            offsets[0] = 0
        effects = class_means - shares @ offsets
    return offsets[groups]


def _shrunk_plda(
    rows: Array, classes: Array, speakers: Array, settings: PldaSettings, seed: int
) -> tuple[Array, Array, Array]:
    """The transform, the between-class variances and the class means of a two-covariance PLDA.

    Ridge regression on the classes spans the same subspace as a discriminant analysis whose
    within-class covariance is shrunk towards the identity. The training vectors separate far too
    well in it, so the covariances there come from held-out speakers.
    """
    shares = np.bincount(classes) / len(classes)
    codes = (np.eye(len(shares)) - shares) / np.sqrt(shares)
    basis = np.eye(len(shares))
    if len(shares) - 1 > settings.rank:
        weighted = group_means(rows, classes).T * np.sqrt(shares)
        basis = principal_axes(weighted, settings.rank, seed)[1]
    targets, strength = (codes @ basis)[classes], settings.shrinkage * mean_square(rows)
    weights = ridge(rows, targets, strength)

    folds = _folds(classes, speakers)
    points = rows @ weights
    tested = folds == 0 if len(rows) >= _ONE_FOLD_FROM else folds >= 0
    for fold in np.unique(folds[tested]):
        out = folds == fold
        points[out] = rows[out] @ ridge(rows[~out], targets[~out], strength)
    points = points.astype(np.float64)
    means = group_means(points, classes)
    present = renumber(classes[tested])
    means[np.unique(classes[tested])] = group_means(points[tested], present)
    residuals = (points - means[classes])[tested]
    within = residuals.T @ residuals / max(len(residuals) - present.max() - 1, 1)

    sphere_total = points.T @ points / len(points)
    total, axes = leading_axes(sphere_total)
    sphere = axes / np.sqrt(total)
    within = sphere.T @ within @ sphere
    within += np.eye(len(within)) * (np.trace(within) / len(residuals) + 1e-6)
    spread, axes = leading_axes(within)
    whiten = sphere @ axes / np.sqrt(spread)
    means = means @ whiten
    variances, axes = leading_axes((means.T * shares) @ means)
    whiten = whiten @ axes
    return (
        weights @ whiten,
        variances,
        (whiten.T @ sphere_total @ basis.T) / np.diag(whiten.T @ sphere_total @ whiten)[:, None],
    )


def _folds(classes: Array, speakers: Array) -> Array:
    """Folds of whole speakers if there are enough, else folds that take turns within a class."""
    if speakers.min() >= 0 and speakers.max() >= 2:
        return speakers % _FOLDS
    folds = np.empty(len(classes), int)
    folds[np.argsort(classes, kind="stable")] = np.arange(len(classes)) % _FOLDS
    return folds
