"""One HTML file with everything inside it."""

import colorsys
import os
import secrets
from base64 import b64encode
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pmer import __version__
from pmer.arrays import Array
from pmer.io import outputs

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#8c6d31", "#444444")
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def colour(number: int) -> str:
    """After the first eight, each hue falls into the widest gap that the others left."""
    if number < len(_COLOURS):
        return _COLOURS[number]
    hue, lightness = (0.8 + number * _GOLDEN_RATIO) % 1, (0.3, 0.68, 0.48)[number % 3]
    return "#" + bytes(round(255 * v) for v in colorsys.hls_to_rgb(hue, lightness, 0.7)).hex()


def data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def plain(values: Array) -> list[Any]:
    """For a page's script: numbers to three decimals, and None for a row that holds a NaN."""
    if values.dtype.kind != "f":
        return values.tolist()
    unknown = np.isnan(values.sum(axis=tuple(range(1, values.ndim))))
    rounded = values.astype(float).round(3).tolist()
    return [None if gap else row for row, gap in zip(rounded, unknown, strict=True)]


def link(relative: str) -> str:
    """A path as an address, whatever bytes its name holds."""
    return quote(os.fsencode(Path(relative).as_posix()))


def printable(text: str) -> str:
    """With escapes for the bytes of a file name that is not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("pmer.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals.update(static=static, version=__version__, nonce=secrets.token_hex(8))
    return printable(environment.get_template(template).render(**values))


def write_page(path: Path, template: str, *, force: bool = False, **values: Any) -> None:
    outputs.PAGE.write_text(path, render(template, **values), force)


def static(name: str) -> Markup:
    return Markup((files("pmer.pages") / "static" / name).read_text("utf-8"))
