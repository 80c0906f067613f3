"""Rebuild the starter models, and print the scores for their cards in docs/starter-models.md.

Needs EMO-DB, RAVDESS, nEMO, DEAM and Soundtracks under $PMER_DATA or in the cache.
"""

from dataclasses import replace

import numpy as np

from pmer import music, speech, starter
from pmer.data.ratings import Rating
from pmer.data.recordings import Recordings
from pmer.data.sources import read_recordings
from pmer.experiments.corpora import deam, emodb, nemo, ravdess, soundtracks
from pmer.experiments.protocols.request import Request
from pmer.experiments.scoring import metrics
from pmer.experiments.scoring.trials import FIVE_EMOTIONS
from pmer.music.background import with_listener_prior


def build_speech(request: Request) -> None:
    model = speech.train(_five(emodb.read(request.folder("emodb"))))
    model.save(starter.SPEECH, force=True)
    for name, corpus in (("ravdess", ravdess), ("nemo", nemo)):
        clips = _five(corpus.read(request.folder(name)))
        bare = Recordings.of(clips.ids, paths=clips.paths.tolist())
        for condition, k, speakers in (
            ("k = 5", 5, None),
            ("k = 5, speakers known", 5, clips.speakers),
            ("k estimated", None, None),
        ):
            found = speech.cluster(bare, model, k=k, speakers=speakers)
            score = 100 * metrics.accuracy(clips.emotions, found.labels)
            print(f"{name}, {condition}: {score:.1f}% in {len(found.hints)} clusters")


def build_music(request: Request) -> None:
    film = _train(*soundtracks.read(request.folder("soundtracks"), None))
    songs, ratings = deam.read(request.folder("deam"), None)
    background = with_listener_prior(film.songs.background, _train(songs, ratings).songs.background)
    model = replace(film, songs=replace(film.songs, background=background))
    model.save(starter.MUSIC, force=True)

    # Only the listeners' habits come from DEAM, so its audio is new to the model.
    moods = music.predict(read_recordings(request.folder("deam") / "MEMD_audio"), model)
    rated: dict[str, list[tuple[float, float]]] = {}
    for rating in ratings:
        rated.setdefault(rating.song, []).append((rating.valence, rating.arousal))
    known = [row for row, song in enumerate(moods.songs) if song in rated]
    truth = np.array([np.mean(rated[song], axis=0) for song in moods.songs[known]])
    valence, arousal = metrics.correlation(truth, moods.mean[known])
    print(f"{len(known)} DEAM clips: r = {valence:.2f} for valence, {arousal:.2f} for arousal")


def _five(clips: Recordings) -> Recordings:
    """Boredom and disgust make the model worse at estimating k in other languages."""
    return clips.take(np.flatnonzero(np.isin(clips.emotions, FIVE_EMOTIONS)))


def _train(songs: Recordings, ratings: list[Rating]) -> music.MusicModel:
    return music.train(ratings, songs, scale=(-1, 1))


if __name__ == "__main__":
    build_speech(Request("starter"))
    build_music(Request("starter"))
