"""The models that ship with pmer. scripts/build_starters.py makes them."""

from pathlib import Path

SPEECH = Path(__file__).with_name("speech.h5")
MUSIC = Path(__file__).with_name("music.h5")
