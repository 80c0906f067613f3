"""Typed settings and the configs that change them."""

import json
import math
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from pmer.errors import PmerError
from pmer.experiments.settings import CurveSettings, SplitSettings, TrialSettings
from pmer.music.settings import (
    AcousticSettings,
    AdaptSettings,
    BackgroundSettings,
    MusicFeatureSettings,
)
from pmer.speech.settings import (
    ClusterSettings,
    PldaSettings,
    SpeechFeatureSettings,
    SupervectorSettings,
    UbmSettings,
)

CONFIGS = Path(__file__).parent / "conf"
# No number may be negative; these may not be 0 either.
_POSITIVE = {
    "acoustic.block_hop",
    "acoustic.block_length",
    "acoustic.vector_components",
    "acoustic.vector_dimensions",
    "acoustic.vector_softening",
    "background.basis_size",
    "background.iterations",
    "background.variance_floor",
    "curves.step",
    "splits.set_size",
    "supervector.relevance",
}


@dataclass(frozen=True)
class Settings:
    """Every setting, in the sections that a config file has."""

    name: str = "default"
    seed: int = 0
    splits: SplitSettings = field(default_factory=SplitSettings)
    speech_features: SpeechFeatureSettings = field(default_factory=SpeechFeatureSettings)
    music_features: MusicFeatureSettings = field(default_factory=MusicFeatureSettings)
    ubm: UbmSettings = field(default_factory=UbmSettings)
    acoustic: AcousticSettings = field(default_factory=AcousticSettings)
    background: BackgroundSettings = field(default_factory=BackgroundSettings)
    adaptation: AdaptSettings = field(default_factory=AdaptSettings)
    curves: CurveSettings = field(default_factory=CurveSettings)
    supervector: SupervectorSettings = field(default_factory=SupervectorSettings)
    plda: PldaSettings = field(default_factory=PldaSettings)
    cluster: ClusterSettings = field(default_factory=ClusterSettings)
    trials: TrialSettings = field(default_factory=TrialSettings)

    @classmethod
    def recorded(cls, name: str, values: Mapping[str, Any]) -> Settings:
        """The settings that an archive records, whichever release wrote it.

        One that no longer exists is dropped. One that did not exist yet takes the value under
        "absent" in its field's metadata, and else its default.
        """
        settings = cls(name or "default")
        known = settings.flat()
        absent = {
            f"{section}.{each.name}": each.metadata["absent"]
            for section, owner in vars(settings).items()
            for each in (fields(owner) if is_dataclass(owner) else ())
            if "absent" in each.metadata
        }
        kept = {key: value for key, value in values.items() if key in known}
        return settings.changed(absent | kept, "the stored settings")

    def flat(self, sections: Iterable[str] | None = None) -> dict[str, Any]:
        """{"section.key": value}, as JSON would give it back."""
        nested = json.loads(json.dumps(asdict(self)))
        del nested["name"]
        return _flatten(nested if sections is None else {name: nested[name] for name in sections})

    def changed(self, changes: Mapping[str, Any], origin: str = "settings") -> Settings:
        """A copy with the given "section.key" values, each checked."""
        known, settings = self.flat(), self
        for key, value in changes.items():
            if key not in known:
                hint = "".join(
                    f"; did you mean {near}?" for near in get_close_matches(key, known, 1)
                )
                raise PmerError(f"{origin}: unknown setting {key}{hint}")
            section, _, name = key.rpartition(".")
            owner: Any = getattr(settings, section) if section else settings
            value = _checked(value, get_type_hints(type(owner))[name], key, origin)
            owner = replace(owner, **{name: value})
            settings = replace(settings, **{section: owner}) if section else owner
        return settings

    def overridden(self, assignments: Iterable[str], only: str = "") -> Settings:
        """A copy with "section.key=value" texts applied, if need be to `only` one section."""
        changes = {}
        for assignment in assignments:
            key, equals, text = (part.strip() for part in assignment.partition("="))
            if not equals:
                raise PmerError(f"--set takes section.key=value, not {assignment!r}")
            if only and not key.startswith(f"{only}."):
                raise PmerError(f"a trained model fixes {key}; only {only}.* can be set here")
            try:
                changes[key] = tomllib.loads(f"value = {text}")["value"]
            except tomllib.TOMLDecodeError:
                changes[key] = text  # a bare word
        return self.changed(changes, "--set")


def load_settings(config: str | Path | Settings = "default") -> Settings:
    """The settings of a named config or a TOML file, which may begin with `base = "NAME"`."""
    if isinstance(config, Settings):
        return config
    named = {path.stem: path for path in sorted(CONFIGS.glob("*.toml"))}
    path = named.get(str(config), Path(config))
    if not path.is_file():
        raise PmerError(f"no config {str(config)!r}: give a TOML file or one of {', '.join(named)}")
    try:
        changes = _flatten(tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise PmerError(f"{path} is not TOML in UTF-8: {error}") from None
    base = changes.pop("base", None)
    if base is not None and str(base) not in named:
        raise PmerError(f"{path}: base must be one of {', '.join(named)}, not {base!r}")
    start = load_settings(base) if base else Settings()
    return replace(start.changed(changes, str(path)), name=path.stem)


def _flatten(nested: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{name}": inner for name, inner in value.items()}
        else:
            flat[key] = value
    return flat


def _checked(value: Any, kind: Any, key: str, origin: str) -> Any:
    if get_origin(kind) is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_checked(item, get_args(kind)[0], key, origin) for item in items)
    if get_origin(kind) is Literal:
        valid, wanted = value in get_args(kind), "one of " + ", ".join(map(str, get_args(kind)))
    elif kind in (int, float):
        valid = type(value) in (int, kind) and math.isfinite(value) and value >= 0
        valid = valid and not (value == 0 and key in _POSITIVE)
        wanted = "a whole number" if kind is int else "a number"
        wanted += " above 0" if key in _POSITIVE else " from 0 up"
    else:
        valid, wanted = type(value) is kind, "true or false" if kind is bool else "text"
    if not valid:
        raise PmerError(f"{origin}: {key} must be {wanted}, not {value!r}")
    return float(value) if kind is float else value
