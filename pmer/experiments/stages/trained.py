"""What the everyday models share: how they were trained, and the features that they take."""

from dataclasses import dataclass
from pathlib import Path

from pmer.arrays import Array, texts
from pmer.config import Settings
from pmer.data.feature_table import FeatureTable, Signature
from pmer.data.recordings import Recordings
from pmer.experiments.dataset import Task
from pmer.experiments.stages.features import extract_features
from pmer.io import archive
from pmer.io.cache import Cache
from pmer.parallel import Workers

_SECTIONS = {
    "speech": ("seed", "speech_features", "ubm", "supervector", "plda", "cluster"),
    "music": ("seed", "music_features", "acoustic", "background", "adaptation"),
}


@dataclass(frozen=True)
class Training:
    task: Task
    settings: Settings
    signature: Signature
    data: str  # a fingerprint of the features and labels
    used: int  # recordings
    skipped_ids: Array
    skipped_causes: Array

    @classmethod
    def of(
        cls, task: Task, settings: Settings, features: FeatureTable, labels: object
    ) -> "Training":
        data, skipped = archive.fingerprint((features.digests, labels)), features.skipped()
        used = int(features.usable.sum())
        return cls(
            task, settings, features.signature, data, used, texts(skipped), texts(skipped.values())
        )

    @property
    def skipped(self) -> dict[str, str]:
        """The cause for each recording that training could not use."""
        return dict(zip(self.skipped_ids, self.skipped_causes, strict=True))

    def features_of(self, recordings: Recordings, workers: Workers) -> FeatureTable:
        """Made as the training set's were. Input of another kind is refused."""
        self.signature.check_source(recordings.source)
        features = extract_features(recordings, self.task, self.settings, workers, Cache.of_user())
        return features.conform(self.signature)

    def save(self, path: Path, model: archive.Storable, force: bool) -> None:
        archive.check_replaceable(path, model.KIND, force)
        used = list(self.settings.flat(_SECTIONS[self.task]))
        origin = archive.Origin(
            self.settings.name, self.settings.flat(), used, {"training data": self.data}
        )
        archive.save(path, model, origin)
