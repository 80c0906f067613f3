"""The models that ship with pmer. The scripts that build them are named on their cards."""

from os import PathLike
from pathlib import Path

FOLDER = Path(__file__).parent
MUSIC = FOLDER / "music.h5"
_FILES = {
    "speech": {name: FOLDER / f"speech-{name}.h5" for name in ("general", "light")},
    "music": {"general": MUSIC, "light": MUSIC},
}


def locate(task: str, model: str | PathLike[str] | None) -> Path:
    """The file of a starter's name, or of a path. A file of the user's own comes first."""
    starters = _FILES[task]
    if not model:
        return starters["general"]
    return Path(model) if Path(model).is_file() else starters.get(str(model), Path(model))
