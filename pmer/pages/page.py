"""One HTML file with everything inside it."""

from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pmer import __version__
from pmer.io.atomic import write_text


def data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def write_page(path: Path, template: str, **values: Any) -> None:
    loader = PackageLoader("pmer.pages")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    page = environment.get_template(template).render(version=__version__, **values)
    write_text(path, page.encode(errors="backslashreplace").decode())
