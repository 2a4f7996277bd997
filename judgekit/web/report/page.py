"""A report is a list of pages. A new one takes a template and a function that returns `Page`."""

import base64
import gzip
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from judgekit.phrases import count, first_few
from judgekit.statistics.intervals import Estimate
from judgekit.web.report import charts, words


@dataclass(frozen=True)
class Page:
    slug: str
    """The page's address in the report."""
    title: str
    values: Mapping[str, object]
    """The template's variables."""
    template: str = ""
    """A file of `templates/`, if it is not named by the slug."""


@dataclass(frozen=True)
class Tile:
    """A headline figure."""

    name: str
    value: str
    note: str = ""
    tone: str = ""

    @classmethod
    def of(cls, name: str, estimate: Estimate, is_rate: bool = True) -> "Tile":
        value = words.percent(estimate.value) if is_rate else words.figure(estimate.value)
        return cls(name, value, f"95% interval {words.interval(estimate, is_rate)}")


def render(title: str, subtitle: str, pages: Sequence[Page]) -> str:
    environment = _environment()
    script = "".join(map(_asset, ("transcript.js", "row.js", "report.js")))
    bodies = [
        environment.get_template(f"{p.template or p.slug}.html").render(p.values) for p in pages
    ]
    return environment.get_template("layout.html").render(
        title=title,
        subtitle=subtitle,
        pages=list(zip(pages, map(Markup, bodies), strict=True)),
        style=Markup(_asset("theme.css") + _asset("report.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=version("judgekit-engine"),
    )


def pack(data: bytes) -> str:
    """Data for the page's script: small, and with no character that could end its element."""
    return base64.b64encode(gzip.compress(data, compresslevel=4, mtime=0)).decode()


def _asset(name: str) -> str:
    return files("judgekit.web.report").joinpath("assets", name).read_text(encoding="utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("judgekit.web.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["frame"] = charts
    for function in (count, first_few, words.figure, words.interval, words.percent, words.spelled):
        environment.filters[function.__name__] = function
    return environment
