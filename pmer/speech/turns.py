"""From users' recordings to the clips whose emotion is judged."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pmer.arrays import Array, blanks, texts
from pmer.core import detection
from pmer.core.network import RATE, STEP, Network
from pmer.data.recordings import Recordings
from pmer.data.segments import into_segments, recording_names
from pmer.data.sources import Pathlike
from pmer.errors import PmerError, UsageError
from pmer.io.audio import MIXED, Audio, Sound
from pmer.io.cache import Cache, file_state
from pmer.parallel import Workers
from pmer.speech import diarisation
from pmer.speech.channels import own_speech
from pmer.speech.diarisation import Track
from pmer.speech.pauses import turns_of
from pmer.speech.turn_files import GivenTurn, read_turns

LONGEST_WHOLE = 30  # seconds
_LONGEST_GIVEN_SPAN = 600  # a span that the user chose stays whole up to this length
_METHOD = 3  # in the cache's keys: raise it with any change in what is found


@dataclass(frozen=True)
class Turns:
    """Short clips whole, and long recordings as id#1, id#2, … in order of time."""

    clips: Recordings  # with the speakers that the user, the turn files or the channels gave
    voices: Array  # "RECORDING/NAME", since a name means one person only there; empty if whole
    causes: Array  # why a row is not speech; empty for speech, and for what cannot be read


class _Turn(NamedTuple):
    """With no times, the whole row."""

    start: float = math.nan
    end: float = math.nan
    channel: int = MIXED
    speaker: str = ""
    voice: str = ""
    cause: str = ""


def find_turns(
    recordings: Recordings,
    workers: Workers,
    *,
    turns: Pathlike | None = None,
    split_channels: bool = False,
) -> Turns:
    """`turns` is a file or folder of turns; recordings that it has none for are cut as usual."""
    if turns is not None and split_channels:
        raise UsageError("take the turns from files or from the channels, but not from both")
    if recordings.imported:
        if turns is not None or split_channels:
            raise UsageError("only audio can be cut into turns, not imported features")
        return Turns(recordings, blanks(len(recordings)), blanks(len(recordings)))
    found = _turns_of_all(_requests(recordings, turns, split_channels), workers)
    spans = [[(turn.start, turn.end) for turn in each if turn.voice] for each in found]
    clips, rows = into_segments(recordings, spans)
    table = np.array([turn for each in found for turn in each], object)
    _, _, channels, speakers, voices, causes = table.T
    clips = replace(
        clips,
        channels=np.where(channels == MIXED, clips.channels, channels),
        speakers=np.where(speakers == "", clips.speakers, speakers),
    )
    return Turns(clips, np.where(voices == "", "", recordings.ids[rows] + "/" + voices), causes)


class _Request(NamedTuple):
    source: str | Sound
    channel: int
    start: float
    end: float
    speaker: str
    given: list[GivenTurn] | None
    split_channels: bool

    @property
    def offset(self) -> float:
        return 0 if math.isnan(self.start) else self.start

    def key(self) -> str:
        """In the cache; empty for audio in memory."""
        if not isinstance(self.source, str):
            return ""
        networks = map(Network.load, (detection.DETECTOR, diarisation.VOICE_NETWORK))
        method = _METHOD, *(network.checksum for network in networks)
        return f"turns {method} {file_state(self.source)} {self[1:]}"


def _requests(clips: Recordings, turns: Pathlike | None, split_channels: bool) -> list[_Request]:
    given: list[list[GivenTurn] | None] = [None] * len(clips)
    if turns is not None:
        names = recording_names(clips)
        given = [*map(read_turns(Path(turns), names).get, names)]
    places = clips.paths, clips.channels.tolist(), clips.starts.tolist(), clips.ends.tolist()
    columns = *places, clips.speakers, given, [split_channels] * len(clips)
    return [*map(_Request._make, zip(*columns, strict=True))]


def _turns_of_all(requests: list[_Request], workers: Workers) -> list[list[_Turn]]:
    cache, keys = Cache.of_user(), [request.key() for request in requests]
    stored = [key and cache.get(key) for key in keys]
    found = [[_Turn(*turn) for turn in json.loads(each or "[]")] for each in stored]
    rows = [row for row, each in enumerate(found) if not each]

    def find(row: int) -> list[_Turn]:
        request = requests[row]
        try:
            with Audio(request.source, request.channel) as audio:
                turns = _turns(audio, request)
        except PmerError:
            return [_Turn()]  # extracting its features will give the cause
        if keys[row]:
            cache.put(keys[row], json.dumps(turns).encode())
        return turns

    for row, turns in zip(rows, workers.map_in_batches(find, rows, "Finding speech"), strict=True):
        found[row] = turns
    return found


def _turns(audio: Audio, request: _Request) -> list[_Turn]:
    start, end = request.start, request.end
    split = request.split_channels and request.channel == MIXED and audio.channels > 1
    if split and (turns := _by_channel(request, audio.channels)):
        return turns
    longest = LONGEST_WHOLE if math.isnan(end) else _LONGEST_GIVEN_SPAN
    if request.given is None and np.fmin(end, audio.duration) - request.offset <= longest:
        heard = detection.detect(audio.blocks(RATE, start, end))
        return [_Turn(cause=detection.why_not_speech(*heard))]
    track = Track.of(audio.blocks(RATE, start, end))
    if request.given is not None:
        return _as_given(track, request)
    spans = diarisation.find_turns_in(track, one_voice=bool(request.speaker))
    names = _voice_names([voice for *_, voice in spans])
    turns = [
        _Turn(
            request.offset + first * STEP,
            request.offset + last * STEP,
            voice=request.speaker or name,
        )
        for (first, last, _), name in zip(spans, names, strict=True)
    ]
    return turns or [_Turn(cause=detection.absence_of_speech(track.probabilities, track.powers))]


def _voice_names(voices: list[int]) -> list[str]:
    """In the order in which they first speak."""
    numbers = {voice: number for number, voice in enumerate(dict.fromkeys(voices), 1)}
    return [f"voice{numbers[voice]}" for voice in voices]


def _by_channel(request: _Request, count: int) -> list[_Turn]:
    tracks = []
    for channel in range(count):
        with Audio(request.source, channel) as audio:
            tracks.append(detection.detect(audio.blocks(RATE, request.start, request.end)))
    probabilities, powers = map(np.array, zip(*tracks, strict=True))
    speech = own_speech(np.array([*map(diarisation.speech_steps, probabilities)]), powers)
    return sorted(
        _Turn(request.offset + first * STEP, request.offset + last * STEP, channel, name, name)
        for channel, own in enumerate([] if speech is None else speech)
        for name in [f"channel{channel}"]
        for first, last, _ in turns_of(np.where(own, 0, -1), powers[channel])
    )


def _as_given(track: Track, request: _Request) -> list[_Turn]:
    """The turns in the row's own span. Extraction refuses one that is past the audio's end."""
    spans = [
        GivenTurn(
            max(start, request.offset), float(np.fmin(end, request.end)), speaker or request.speaker
        )
        for start, end, speaker in request.given or []
    ]
    if not (spans := [turn for turn in spans if turn.end > turn.start]):
        return [_Turn(cause="no speech: no turn is given for it")]
    steps = np.round((np.array([turn[:2] for turn in spans]) - request.offset) / STEP).astype(int)
    steps[:, 1] = np.maximum(steps[:, 1], steps[:, 0] + 1)
    causes = [
        detection.why_not_speech(track.probabilities[a:b], track.powers[a:b]) for a, b in steps
    ]
    voices = texts(turn.speaker for turn in spans)
    if (unnamed := voices == "").any():
        voices[unnamed] = _voice_names(diarisation.voices_of(track, steps[unnamed]).tolist())
    return [
        _Turn(start, end, MIXED, speaker, voice, cause)
        for (start, end, speaker), voice, cause in zip(spans, voices, causes, strict=True)
    ]
