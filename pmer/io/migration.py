"""Format 1, which pmer 0.1.0 wrote, in today's terms. Only this module knows its names."""

from dataclasses import dataclass
from typing import Any

_TAGS = {
    "AdaptSettings": "adapt-settings",
    "Aeg": "aeg-background",
    "Clusters": "clusters",
    "ColumnMap": "column-map",
    "Dataset": "dataset",
    "Episode": "episode",
    "FeatureTable": "features",
    "FrontEnd": "front-end",
    "GivenRatings": "given-ratings",
    "Gmm": "gmm",
    "KernelBackground": "kernel-background",
    "ListenerModel": "listener-model",
    "ListenerPrior": "listener-prior",
    "MusicModel": "music-model",
    "Outcome": "outcome",
    "Portrait": "portrait",
    "Predictions": "predictions",
    "RatingSet": "rating-set",
    "Ratings": "ratings",
    "Recordings": "recordings",
    "Regression": "regression",
    "Relevance": "prior-strength",
    "Resamples": "resamples",
    "Scaling": "scaling",
    "Signature": "signature",
    "SongModel": "song-model",
    "SongModels": "aeg",
    "Spaces": "plda",
    "SpeechModel": "speech-model",
    "Split": "split",
    "SplitPredictions": "split-predictions",
    "Supervectors": "supervectors",
    "System": "system",
    "Training": "training",
    "Ubms": "ubm",
    "VoiceSpace": "voice-space",
}
_RENAMED_FIELDS = {
    "Aeg": {"relevance": "prior_strength"},
    "KernelBackground": {"relevance": "prior_strength"},
    "SongModel": {"ubm": "acoustic"},
}


@dataclass(frozen=True)
class Record:
    """A stored object before it has a class."""

    tag: str
    fields: dict[str, Any]


def from_format_1(node: Any, used: list[str]) -> Any:
    """`used` names the settings that shaped the archive."""
    if isinstance(node, tuple):
        return tuple(from_format_1(part, used) for part in node)
    if not isinstance(node, Record):
        return node
    if node.tag == "Training":
        node = _with_own_settings(node, used)
    renamed = _RENAMED_FIELDS.get(node.tag, {})
    fields = {renamed.get(key, key): from_format_1(part, used) for key, part in node.fields.items()}
    if node.tag == "Ubm":  # one class served both tasks, and stood for no mixture as well
        return Record("acoustic-model", fields) if fields["front_end"] else fields["gmm"]
    if node.tag == "VectorSplit":
        return _vector_split(fields)
    if node.tag == "EmotionSpace" and _task(used) == "music":
        kept = ("mean", "transform", "variances", "scaling")
        return Record("listener-space", {key: fields[key] for key in kept})
    if node.tag == "EmotionSpace":
        return _emotion_space(fields)
    if node.tag == "Signature" and fields["source"] == "audio":
        fields |= {"extractor": _task(used), "version": 1}
    return Record(_TAGS[node.tag], fields)


def _with_own_settings(training: Record, used: list[str]) -> Record:
    """Every model held the settings of both tasks and of the experiments."""
    fields = dict(training.fields)
    del fields["task"]
    tree = fields.pop("settings").fields
    own = {}
    for key in used:
        section, _, name = key.partition(".")
        own[key] = tree[section].fields[name] if name else tree[section]
    return Record(training.tag, fields | {"config": tree["name"], "own_settings": own})


def _vector_split(fields: dict[str, Any]) -> Record:
    """One class held utterances and listeners."""
    split = {key: fields.pop(key) for key in ("name", "roles")}
    classes, offsets = fields.pop("classes"), fields.pop("offsets")
    if offsets is None:
        items = Record("utterances", fields | {"emotions": classes})
        return Record("utterance-split", split | {"items": items})
    split |= {key: fields[key] for key in ("vectors", "ids")}
    split |= {"listeners": classes, "campaigns": fields["corpora"], "offsets": offsets}
    return Record("listener-split", split)


def _emotion_space(fields: dict[str, Any]) -> Record:
    """The default's PLDA was a ridge regression on the classes, kept in diagonal form."""
    kept = {key: fields[key] for key in ("classes", "mean")}
    if fields["scaling"] is None:
        kept |= {key: fields[key] for key in ("transform", "variances", "class_scores")}
        return Record("emotion-space", kept)
    scores = fields["class_scores"] - fields["class_scores"].mean(axis=1, keepdims=True)
    scores /= (fields["class_means"] @ scores).trace() / (len(scores.T) - 1)
    slopes, centres = (fields["transform"] @ scores).astype("f4"), fields["class_means"] @ scores
    kept |= {key: fields[key] for key in ("scaling", "voice_space")}
    heads = {"relative": slopes, "absolute": slopes, "bias": 0 * slopes[0], "centres": centres}
    # Its training vectors are gone; this is the usual coherence of models trained on one corpus.
    return Record("emotion-classifier", kept | heads | {"coherence": 2.2})


def _task(used: list[str]) -> str:
    return "speech" if "speech_features.style" in used else "music"
