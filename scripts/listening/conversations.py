"""How well speech, turns and voices are found: in joined conversations, and in AMI's meetings."""

import os
from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from pmer.arrays import Array
from pmer.core.algebra import one_hot, renumber
from pmer.core.network import RATE, STEP
from pmer.data.folders import audio_files
from pmer.data.recordings import Recordings
from pmer.experiments.corpora import emodb, nemo, ravdess
from pmer.io.audio import Audio
from pmer.speech.diarisation import Track, find_turns_in
from scripts.listening.joining import Conversation, conversation, overlaps
from scripts.listening.sounds import files, is_held_out

_READERS = {"emodb": emodb.read, "nemo_whole": nemo.read, "ravdess": ravdess.read}
_ANOTHER_VOICE = 0.25  # seconds of it make a segment mixed


def talks(name: str, count: int = 12, **options: float) -> Iterator[Conversation]:
    if name in _READERS:
        clips = _READERS[name](Path(os.environ["PMER_DATA"], name))
    else:
        paths = [*map(str, files(name))]
        clips = Recordings.of(paths, paths=paths, speakers=[*files(name).values()])
        options |= {"neutral_share": 0}
    sounds = []
    for groups in map(files, ("emotify", "esc10")):
        held_out = is_held_out(np.array([*groups.values()]))
        sounds += [str(path) for path in compress(groups, held_out)]
    return (conversation(clips, sounds, seed, **options) for seed in range(count))  # type: ignore[arg-type]


def figures(talk: Conversation, turns: list[tuple[int, int, int]]) -> dict[str, Array]:
    """Each is averaged over all talks' entries."""
    spans, voices = STEP * np.array(turns)[:, :2], renumber(np.array(turns)[:, 2])
    shared, speakers = talk.overlaps(spans), one_hot(renumber(talk.turns.speakers))
    found = one_hot(voices[shared.argmax(1)])
    pairs = linear_sum_assignment(speakers.T @ found, maximize=True)
    right = (speakers[:, pairs[0]] * found[:, pairs[1]]).sum(1) * shared.sum(1) > 0
    lengths = talk.turns.ends - talk.turns.starts
    emotional = ~np.isin(talk.turns.emotions, ["neutral", ""])
    in_calm_voice = found @ (emotional @ found <= found.sum(0) / 2) > 0
    heard, sounds = overlaps(talk.interludes, spans).sum(), np.diff(talk.interludes).sum()
    return {
        "Right number of voices": np.array([voices.max() + 1 == speakers.shape[1]]),
        "Turns with the right voice": right,
        "Emotional turns with it": right[emotional],
        "Emotional turns in a mostly neutral voice": in_calm_voice[
            emotional & (emotional.mean() < 0.5)
        ],
        "Segments with two voices": (shared.T @ speakers > _ANOTHER_VOICE).sum(1) > 1,
        "Turns kept whole": shared.max(1) > 0.8 * lengths,
        "Music and noise kept": np.arange(10 * sounds) < 10 * heard,
    }


def measure_talks(names: list[str]) -> None:
    sets = {name: talks(name) for name in names}
    sets[f"{names[0]}, two voices"] = talks(names[0], voices=2)
    sets[f"{names[0]}, all emotions alike"] = talks(names[0], neutral_share=0.15)
    sets[f"{names[0]}, one voice, all emotions alike"] = talks(
        names[0], voices=1, neutral_share=0.15
    )
    for number, (name, each) in enumerate(sets.items()):
        rows = [figures(talk, find_turns_in(Track.of([talk.samples]))) for talk in each]
        if not number:
            print(f"| Talks, % | {' | '.join(rows[0])} |\n|{'---|' * (1 + len(rows[0]))}")
        pooled = (np.concatenate([row[figure] for row in rows]) for figure in rows[0])
        cells = (f"{100 * values.mean():.1f}" if len(values) else "" for values in pooled)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def measure_meetings() -> None:
    from pyannote.core import Annotation, Segment, Timeline
    from pyannote.database.util import load_rttm
    from pyannote.metrics.detection import DetectionErrorRate
    from pyannote.metrics.diarization import DiarizationErrorRate

    folder = Path(os.environ["PMER_DATA"], "ami")
    truths = {
        name: truth for path in folder.glob("*.rttm") for name, truth in load_rttm(path).items()
    }
    metrics: dict[str, Any] = {
        "speech detection": DetectionErrorRate(),
        "speech detection, 0.25 s either side forgiven": DetectionErrorRate(collar=0.5),
        "diarisation": DiarizationErrorRate(),
        "diarisation, that and overlaps forgiven": DiarizationErrorRate(0.5, skip_overlap=True),
    }
    for path in audio_files(folder):
        if truth := truths.get(path.stem.replace("ñ", "n")):
            with Audio(path) as audio:
                track, found = Track.of(audio.blocks(RATE)), Annotation()
            for start, end, voice in find_turns_in(track):
                found[Segment(start * STEP, end * STEP)] = voice
            for metric in metrics.values():
                metric(truth, found, uem=Timeline([Segment(0, 30)]))
    for name, metric in metrics.items():
        parts = {part: metric[part] / metric["total"] for part in metric.metric_components()}
        kinds = (part for part in parts if part not in ("total", "correct"))
        shown = ", ".join(f"{part} {100 * parts[part]:.1f}" for part in kinds)
        print(f"AMI, {name}: error {100 * abs(metric):.1f}% ({shown})")
