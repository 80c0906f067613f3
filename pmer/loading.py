"""Opening a model of any kind."""

from pathlib import Path

from pmer.data.sources import Pathlike
from pmer.io import archive
from pmer.music import ListenerModel, MusicModel
from pmer.speech import AdaptedModel, SpeechModel

Model = SpeechModel | AdaptedModel | MusicModel | ListenerModel


def load(path: Pathlike) -> Model:
    """A model that `train` or `adapt` saved."""
    kinds: tuple[type[Model], ...] = SpeechModel, AdaptedModel, MusicModel, ListenerModel
    return archive.load(Path(path), *kinds)[0]
