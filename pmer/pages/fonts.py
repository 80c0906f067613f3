"""Fonts for labels in any script."""

import logging
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

_DEFAULT = "DejaVu Sans"  # it comes with Matplotlib


@cache
def families_for(characters: frozenset[str]) -> list[str]:
    """The default, then installed fonts that have the characters which it lacks."""
    missing = {ord(character) for character in characters if character.isprintable()}
    missing -= FT2Font(font_manager.findfont(_DEFAULT)).get_charmap().keys()
    families = [_DEFAULT]
    # Matplotlib's own list is cached, and would lack a font that was installed since.
    for path in sorted(font_manager.findSystemFonts(), key=_preference) if missing else ():
        with suppress(OSError, RuntimeError):  # a font that is damaged, or made of bitmaps
            font = FT2Font(path)
            if font.scalable and (found := missing & font.get_charmap().keys()):
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= found
        if not missing:
            break
    if missing:
        logging.getLogger("pmer").warning(
            f"No installed font has {''.join(map(chr, sorted(missing)[:10]))}, so a figure shows "
            "boxes: install one, such as Noto Sans CJK, and run this again with --force"
        )
    return families


def _preference(path: str) -> tuple[bool, bool, bool, str]:
    """macOS's LastResort has a placeholder for every character."""
    return "LastResort" in path, "Regular" not in path, "Sans" not in path, path
