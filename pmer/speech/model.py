"""The speech model and the steps that train it: a UBM, utterance vectors, an emotion space."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np

from pmer.arrays import Array
from pmer.config import Settings
from pmer.core.gmm import Gmm
from pmer.core.streamed_gmm import train_streamed_gmm
from pmer.data.extraction import extract_features
from pmer.data.feature_table import FeatureTable, Shards
from pmer.data.recordings import Recordings
from pmer.data.sources import Pathlike
from pmer.data.training import Training
from pmer.errors import PmerError
from pmer.io.rows import Rows, spooled
from pmer.parallel import Workers
from pmer.speech import emotion_space
from pmer.speech.emotion_space import EmotionSpace
from pmer.speech.features import extractor, spectrum_columns
from pmer.speech.joint.classifier import Classifier

SECTIONS = ("seed", "speech_features", "ubm", "supervector", "plda", "cluster")


@dataclass(frozen=True)
class SpeechModel:
    KIND: ClassVar[str] = "speech-model"

    training: Training
    ubm: Gmm | None
    space: EmotionSpace | Classifier
    takes_speech_only: bool = False  # it skips music and noise

    @classmethod
    def fit(cls, clips: Recordings, settings: Settings, workers: Workers) -> SpeechModel:
        """Stages 1 to 5 of a recipe run these same steps on each split."""
        features = extract_features(clips, extractor(settings.speech_features), workers)
        rows = np.flatnonzero(features.usable)
        ubm = train_ubm(clips, features, rows, settings, workers)
        utterances = Utterances.of(clips, features, rows, ubm, settings, workers)
        training = Training.of(settings, SECTIONS, features, (clips.emotions, clips.speakers))
        return cls(training, ubm, workers.call(partial(train_space, utterances, settings)))

    def features_of(self, clips: Recordings, workers: Workers) -> FeatureTable:
        """By the version of the extractor that the model was trained on."""
        own = extractor(self.training.settings.speech_features)
        return self.training.features_of(clips, own, workers)

    def vectors_of(self, features: FeatureTable, rows: Array, workers: Workers) -> Rows:
        return utterance_vectors(self.ubm, features, rows, self.training.settings, workers)

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        self.training.save(Path(path), self, force)


@dataclass(frozen=True)
class Utterances:
    """A vector for each clip, with its labels. A label that is not known is empty."""

    TAG = "utterances"

    vectors: Rows
    summary_size: int  # the last columns, which are not adapted means
    from_audio: bool  # the features are pmer's own
    ids: Array
    emotions: Array
    speakers: Array
    corpora: Array

    @classmethod
    def of(
        cls,
        clips: Recordings,
        features: FeatureTable,
        rows: Array,
        ubm: Gmm | None,
        settings: Settings,
        workers: Workers,
    ) -> Utterances:
        vectors = utterance_vectors(ubm, features, rows, settings, workers)
        return cls(
            vectors,
            vectors.width - (ubm.means.size if ubm else 0),
            features.signature.source == "audio",
            *(each[rows] for each in (clips.ids, clips.emotions, clips.voices, clips.corpora)),
        )

    def take(self, rows: Array) -> Utterances:
        labels = (each[rows] for each in (self.ids, self.emotions, self.speakers, self.corpora))
        return Utterances(self.vectors.take(rows), self.summary_size, self.from_audio, *labels)


def uses_ubm(features: FeatureTable, settings: Settings) -> bool:
    return bool(settings.ubm.components and features.signature.frame_width)


def train_ubm(
    clips: Recordings, features: FeatureTable, rows: Array, settings: Settings, workers: Workers
) -> Gmm | None:
    if not uses_ubm(features, settings):
        return None
    if settings.ubm.neutral_only:
        rows = rows[[name.lower() == "neutral" for name in clips.emotions[rows]]]
        if not len(rows):
            raise PmerError(
                f"the config {settings.name} trains its UBM on neutral speech, and no clip "
                "is labelled neutral: use the default config, or --set ubm.neutral_only=false"
            )
    size = settings.ubm.components, settings.ubm.iterations, settings.seed
    return train_streamed_gmm(Shards(features, rows), _frames, *size, workers)


def utterance_vectors(
    ubm: Gmm | None, features: FeatureTable, rows: Array, settings: Settings, workers: Workers
) -> Rows:
    """Each clip's supervector, if there is a UBM, followed by its summary."""
    if not ubm and features.signature.summary_width:
        return features.summaries.take(rows)
    vectors = partial(_vectors, ubm, settings.supervector.relevance)
    return spooled(workers.map(vectors, Shards(features, rows), "Supervectors", threads=True))


def train_space(utterances: Utterances, settings: Settings) -> EmotionSpace | Classifier:
    speakers, corpora = utterances.speakers, utterances.corpora
    spectra = spectrum_columns(settings.speech_features, utterances.vectors.width)
    return emotion_space.train(
        utterances.vectors[:],
        utterances.emotions.astype(str),
        speakers.astype(str) if any(speakers) else None,
        settings.plda,
        summary_size=utterances.summary_size,
        spectra=spectra if utterances.from_audio else None,
        corpora=corpora.astype(str) if any(corpora) else None,
        seed=settings.seed,
    )


def _frames(shard: FeatureTable) -> Array:
    return shard.frames[:]


def _vectors(ubm: Gmm | None, relevance: float, shard: FeatureTable) -> Array:
    if not ubm:
        return shard.vectors()
    means = [ubm.supervector(frames, relevance) for frames in shard.each_clips_frames()]
    return np.hstack([means, shard.summaries[:]])
