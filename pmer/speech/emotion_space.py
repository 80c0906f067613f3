"""From labelled vectors to the PLDA space in which clips are compared and clustered."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array, Matrix
from pmer.core.algebra import group_means, leading_axes, renumber
from pmer.core.plda import log_likelihood_ratios, number_classes, train_plda
from pmer.errors import PmerError
from pmer.speech.scaling import Scaling, fit_scaling
from pmer.speech.settings import PldaSettings
from pmer.speech.shrunk_plda import train_shrunk_plda
from pmer.speech.voices import VoiceSpace, train_voice_space

# Leaving some of each speaker's mean in teaches the model to ignore speakers that are not centred.
_CENTRING = 0.7


@dataclass(frozen=True)
class EmotionSpace:
    """A PLDA model in diagonal form. The baseline, which fits nothing, has no `transform`."""

    TAG = "emotion-space"

    classes: Array
    mean: Array  # dimensions
    transform: Array | None = None  # dimensions × rank; gives unit variance within a class
    variances: Array | None = None  # between classes, along each of those axes
    class_means: Array | None = None  # classes × rank
    class_scores: Array | None = None  # rank × classes; regresses the classes on those axes
    scaling: Scaling | None = None  # comes before `transform`
    voice_space: VoiceSpace | None = None

    def check(self, vectors: Matrix) -> None:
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

    def project(self, standardised: Array) -> Array:
        """Points in the diagonal form."""
        if self.transform is None:
            return standardised
        return (standardised @ self.transform).astype(np.float64)

    def emphasise(self, points: Array) -> Array:
        """Points as far apart as their class scores, so that no one contrast drowns the others."""
        if self.class_scores is None:
            return points
        variances, axes = leading_axes(self.class_scores @ self.class_scores.T)
        return points @ (axes * np.sqrt(variances))


def train(
    vectors: Array,
    classes: Array,
    speakers: Array | None,
    settings: PldaSettings,
    *,
    summary_size: int,
    own_summary: bool = False,
    corpora: Array | None = None,
    seed: int = 0,
) -> EmotionSpace:
    """Each row of `vectors` is a supervector followed by `summary_size` statistics.

    `own_summary` says that they end in pmer's statistics of audio, whose layout is known.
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
        class_means = group_means(rows, index) @ transform
        class_scores = (class_means / (1 + variances)).T * np.sqrt(shares)
    else:
        scaling = fit_scaling(rows - _offsets(rows, speaker, index), summary_size)
        rows = scaling.apply(rows)
        voice_space = train_voice_space(rows, index, speaker, own_summary)
        rows -= _CENTRING * _offsets(rows, centred_as, index)
        transform, variances, class_means, class_scores = train_shrunk_plda(
            rows, index, speaker, rank=settings.rank, shrinkage=settings.shrinkage, seed=seed
        )
    if not len(variances):
        raise PmerError("PLDA found no difference between the classes")
    return EmotionSpace(
        names,
        mean,
        transform.astype(np.float32),
        variances,
        class_means,
        class_scores,
        scaling,
        voice_space,
    )


def same_class_scores(space: EmotionSpace, vectors_a: Array, vectors_b: Array) -> Array:
    """log p(same class) / p(different classes) for every pair of a row of each."""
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
    counts = np.zeros((len(means), classes.max() + 1), rows.dtype)
    np.add.at(counts, (groups, classes), 1)
    mixes, shares = counts / counts.sum(axis=1, keepdims=True), (counts / counts.sum(axis=0)).T
    class_means = effects = group_means(rows, classes)
    for _ in range(3):
        offsets = means - mixes @ effects
        if not known.all():
            offsets[0] = 0
        effects = class_means - shares @ offsets
    return offsets[groups]
