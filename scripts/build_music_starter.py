"""Rebuild the music starter: python -m scripts.build_music_starter.

Needs these folders under $PMER_DATA: emotify, soundtracks (and its audio), deam (with its table of
features), librispeech_train, emodb and esc10.
"""

from dataclasses import replace

import numpy as np

from pmer import starter
from pmer.arrays import Array, blanks
from pmer.config import load_settings
from pmer.data.ratings import Ratings
from pmer.experiments.protocols.request import Request
from pmer.music.background import Background, with_listener_prior
from pmer.music.kernel import KernelBackground
from pmer.music.model import MusicModel
from scripts.music_detection import other_sounds, shortened, with_music_weights
from scripts.music_targets import Corpora

REQUEST = Request("starter")


def fit(corpora: Corpora, voted: Array, listeners: Background | None = None) -> MusicModel:
    """On these rows of Emotify and all of Soundtracks, with another model's prior on listeners."""
    rows, settings = np.concatenate([voted, corpora.film]), load_settings("default")
    songs = corpora.songs.take(rows)
    targets = Ratings(np.arange(len(rows)), blanks(len(rows)), corpora.targets(voted)[rows])
    model = MusicModel.fit(songs, targets, settings, corpora.workers)
    background = model.songs.background
    if listeners:
        background = with_listener_prior(background, listeners)
    assert isinstance(background, KernelBackground)
    music = np.vstack([corpora.inputs[rows], corpora.inputs_of(shortened(songs))])
    others = np.vstack([corpora.inputs_of(clips) for clips in other_sounds(REQUEST)])
    background = replace(
        background, regression=with_music_weights(background.regression, music, others)
    )
    return replace(model, songs=replace(model.songs, background=background))


def main() -> None:
    corpora = Corpora.read(REQUEST)
    rated = corpora.deam_songs, corpora.deam_ratings
    deam = MusicModel.fit(*rated, load_settings("default"), corpora.workers)
    voted = np.flatnonzero(corpora.songs.corpora == "emotify")
    fit(corpora, voted, deam.songs.background).save(starter.MUSIC, force=True)
    print(f"Wrote {starter.MUSIC}: {starter.MUSIC.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
