"""What every model records: how it was trained, and the features that it takes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pmer.arrays import Array, texts
from pmer.config import Settings
from pmer.data.extraction import Extractor, extract_features
from pmer.data.feature_table import FeatureTable, Signature
from pmer.data.recordings import Recordings
from pmer.io import archive
from pmer.parallel import Workers


@dataclass(frozen=True)
class Training:
    TAG = "training"

    config: str
    own_settings: dict[str, Any]  # {"section.key": value}, of the model's own sections
    signature: Signature
    data: str  # a fingerprint of the features and labels
    used: int  # recordings
    skipped_ids: Array
    skipped_causes: Array

    @classmethod
    def of(
        cls, settings: Settings, sections: Iterable[str], features: FeatureTable, labels: object
    ) -> Training:
        skipped = features.skipped()
        return cls(
            settings.name,
            settings.flat(sections),
            features.signature,
            archive.fingerprint((features.digests, labels)),
            int(features.usable.sum()),
            texts(skipped),
            texts(skipped.values()),
        )

    @cached_property
    def settings(self) -> Settings:
        return Settings.recorded(self.config, self.own_settings)

    @property
    def skipped(self) -> dict[str, str]:
        """The cause for each recording that training could not use."""
        return dict(zip(self.skipped_ids, self.skipped_causes, strict=True))

    def features_of(
        self, recordings: Recordings, extractor: Extractor, workers: Workers
    ) -> FeatureTable:
        """Input of another kind than the training set's is refused."""
        self.signature.check_source(recordings.source)
        return extract_features(recordings, extractor, workers).conform(self.signature)

    def save(self, path: Path, model: archive.Storable, force: bool) -> None:
        archive.check_replaceable(path, model.KIND, force)
        own = self.own_settings
        origin = archive.Origin(self.config, own, list(own), {"training data": self.data})
        archive.save(path, model, origin)
