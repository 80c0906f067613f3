"""Kaldi data directories and archives, in and out."""

import hashlib
import math
import re
import subprocess
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from pmer.arrays import Array, positions_by_value, texts
from pmer.data.feature_table import Clip, collect, imported_clip
from pmer.data.manifests import channel_number, from_zero
from pmer.data.recordings import Recordings
from pmer.errors import PmerError, Problems
from pmer.io import kaldi
from pmer.io.atomic import replacing
from pmer.io.audio import MIXED, Audio
from pmer.io.paths import as_on_disk, split_offset
from pmer.limits import MAX_DIMENSIONS, MAX_ROWS, MAX_VALUE

_ARRAY_TABLES = ("vectors.scp", "xvector.scp", "ivector.scp", "feats.scp")
TABLES = ("wav.scp", "segments", "utt2spk", "spk2utt", "utt2emo", *_ARRAY_TABLES)


def is_data_directory(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("wav.scp", *_ARRAY_TABLES))


def read_data_directory(
    folder: Path, command_output: Path | None, problems: Problems
) -> Recordings:
    """Commands in wav.scp run only if `command_output` names a folder for their audio."""
    if not (folder / "wav.scp").is_file():
        return read_arrays(next(folder / n for n in _ARRAY_TABLES if (folder / n).is_file()))
    entries = kaldi.read_text_table(folder / "wav.scp", problems)
    spans = {name: (name, math.nan, math.nan, MIXED) for name in entries}
    if (folder / "segments").is_file():
        spans = _read_segments(folder / "segments", entries, problems)
    if not spans:
        problems.raise_any()
        raise PmerError(f"{folder} lists no recordings")
    labels = _read_labels(folder, list(spans), problems, complete=True)
    paths = {}
    for name, entry in entries.items():
        with problems.collect():
            paths[name] = _audio_path(name, entry, folder / "wav.scp", command_output)
    problems.raise_any()
    names, starts, ends, channels = zip(*spans.values(), strict=True)
    files = [paths.get(name, "") for name in names]
    places: Any = {"starts": starts, "ends": ends, "channels": from_zero(channels, files)}
    return Recordings.of(spans, paths=files, recording_ids=names, **places, **labels)


def read_arrays(path: Path) -> Recordings:
    """Frames or vectors from an ark or scp file, labelled by the tables beside it."""

    def clips() -> Iterator[tuple[str, Clip]]:
        for number, (name, values) in enumerate(kaldi.read_arrays(path), 1):
            if number > MAX_ROWS or values.shape[-1] > MAX_DIMENSIONS:
                raise PmerError(
                    f"{path} is over the limit of {MAX_ROWS:,} ids or {MAX_DIMENSIONS:,} dimensions"
                )
            if values.size and np.abs(values).max() <= MAX_VALUE:
                yield name, imported_clip(values)
            else:
                yield name, Clip(None, error="it is empty, or holds NaN or infinite values")

    imported = collect(clips(), "vectors")
    if not imported.usable.any():
        raise PmerError(f"{path} holds no usable matrix or vector")
    if imported.signature.frame_width:
        imported = replace(imported, signature=replace(imported.signature, source="frames"))
    problems = Problems()
    labels = _read_labels(path.parent, imported.ids.tolist(), problems, complete=False)
    problems.raise_any()
    return Recordings.of(imported.ids, imported, **labels)


def write_data_directory(folder: Path, recordings: Recordings, force: bool = False) -> list[str]:
    """Returns each row's id as written: Kaldi's hold no spaces, and sort as their speakers do."""
    speakers = [_key(name) for name in recordings.voices]
    keys = [_key(name) for name in recordings.ids]
    by_speaker = [speaker or key for speaker, key in zip(speakers, keys, strict=True)]
    pairs = sorted(zip(keys, by_speaker, strict=True))
    if pairs != sorted(pairs, key=lambda pair: pair[::-1]):
        keys = [f"{s}#{key}" if s else key for s, key in zip(speakers, keys, strict=True)]
    owners = texts(speaker or key for speaker, key in zip(speakers, keys, strict=True))
    tables = {
        "utt2spk": dict(zip(keys, owners, strict=True)),
        "spk2utt": {
            speaker: " ".join(sorted(keys[row] for row in rows))
            for speaker, rows in positions_by_value(owners).items()
        },
        "utt2emo": {k: e for k, e in zip(keys, recordings.emotions, strict=True) if e},
    }
    if not recordings.imported:
        tables |= _audio_tables(recordings, keys)
    for name in TABLES:
        kaldi.OUTPUT.check(folder / name, force)
    for name in TABLES:
        if tables.get(name):
            kaldi.write_text_table(folder / name, tables[name], force)
        else:
            (folder / name).unlink(missing_ok=True)
    return keys


def write_arrays(
    folder: Path, name: str, entries: Iterable[tuple[str, Array]], force: bool = False
) -> None:
    kaldi.write_arrays(folder / f"{name}.ark", folder / f"{name}.scp", entries, force)


def _key(name: str) -> str:
    return re.sub(r"\s", lambda space: quote(space[0]), name)


def _audio_tables(recordings: Recordings, keys: list[str]) -> dict[str, dict[str, str]]:
    if np.isnan(recordings.starts).all() and np.isnan(recordings.ends).all():
        return {"wav.scp": dict(zip(keys, recordings.paths, strict=True))}
    names: dict[str, str] = {}
    own = dict(zip(recordings.paths, recordings.recording_ids, strict=True))
    keep = all(own.values()) and len(set(own.values())) == len(own)
    segments = {}
    for row, (key, path) in enumerate(zip(keys, recordings.paths, strict=True)):
        start, end = np.nan_to_num(recordings.starts[row]), recordings.ends[row]
        if math.isnan(end):
            with Audio(path) as audio:
                end = audio.duration
        name = names.setdefault(path, own[path] if keep else f"recording{len(names):06}")
        segments[key] = f"{name} {start} {end}"
    return {"wav.scp": {name: path for path, name in names.items()}, "segments": segments}


def _audio_path(name: str, entry: kaldi.Entry, table: Path, command_output: Path | None) -> str:
    if not entry.value.endswith("|"):
        name, place = split_offset(entry.value)
        return as_on_disk(name, [Path(), table.parent]) + ("" if place is None else f":{place}")
    if command_output is None:
        raise PmerError(
            f"{entry.where}: {name} is a command; if you trust it, pass --allow-commands"
        )
    done = subprocess.run(
        entry.value[:-1], shell=True, capture_output=True, stdin=subprocess.DEVNULL
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-200:]
        raise PmerError(f"{entry.where}: the command failed with status {done.returncode}: {said}")
    # Named by content, so that a rerun finds its features up to date.
    path = command_output / f"{hashlib.sha256(done.stdout).hexdigest()[:24]}.wav"
    if not path.exists():
        with replacing(path) as file:
            file.write(done.stdout)
    return str(path.absolute())


def _read_segments(
    path: Path, recordings: Collection[str], problems: Problems
) -> dict[str, tuple[str, float, float, int]]:
    spans = {}
    for name, (value, where) in kaldi.read_text_table(path, problems).items():
        try:
            recording, first, last, *side = value.split()
            start, end, channel = float(first), float(last), channel_number(" ".join(side), where)
        except ValueError, PmerError:
            recording, start, end, channel = "", math.nan, math.nan, MIXED
        spans[name] = recording, start, math.nan if end == -1 else end, channel
        if not 0 <= start < math.inf or not (start < end < math.inf or end == -1):
            problems.add(
                f"{where}: expected `id recording start end [channel]`, with end after start"
            )
        elif recording not in recordings:
            problems.add(f"{where}: the recording {recording} is not in wav.scp")
    return spans


def _read_labels(
    folder: Path, ids: list[str], problems: Problems, complete: bool
) -> dict[str, Any]:
    """With `complete`, `ids` are all of the directory's, so a table may name no others."""
    tables = {
        name: kaldi.read_text_table(folder / name, problems)
        for name in ("utt2spk", "spk2utt", "utt2emo")
        if (folder / name).is_file()
    }
    speakers = tables.get("utt2spk", {})
    for speaker, (names, where) in tables.get("spk2utt", {}).items():
        for name in names.split():
            if speakers.setdefault(name, kaldi.Entry(speaker, where)).value != speaker:
                problems.add(f"{where}: {name} has another speaker on {speakers[name].where}")
    emotions, known = tables.get("utt2emo", {}), set(ids)
    if complete:
        for name, entry in chain(speakers.items(), emotions.items()):
            if name not in known:
                problems.add(f"{entry.where}: there is no recording or segment {name}")
        for name in sorted(known - set(speakers)) if speakers else ():
            problems.add(f"{folder / 'utt2spk'} has no speaker for {name}")
    # Kaldi gives a clip whose speaker is unknown its own id as the speaker.
    speakers = {name: entry for name, entry in speakers.items() if entry.value != name}
    return {
        column: [table[name].value if name in table else "" for name in ids]
        for column, table in (("speakers", speakers), ("emotions", emotions))
    }
