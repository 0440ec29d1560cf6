"""HTML pages from the templates beside a module. Everything put into them is escaped."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from reelgate.components.common.files import write_text


def write_page(path: Path, module: str, template: str, **values: Any) -> None:
    write_text(path, render(module, template, **values))


def render(module: str, template: str, **values: Any) -> str:
    """`module` is the caller's `__file__`."""
    folders = [Path(file).parent / "templates" for file in (module, __file__)]
    environment = Environment(loader=FileSystemLoader(folders), autoescape=True, undefined=StrictUndefined)
    environment.globals["figure"] = figure
    return environment.get_template(template).render(**values)


def figure(value: float | None, interval: Sequence[float] | None = None) -> str:
    if value is None:
        return "–"
    if isinstance(value, int) and not interval:  # a count
        return f"{value:,}"
    return f"{value:.3f}" + (f" ({interval[0]:.2f} to {interval[1]:.2f})" if interval else "")
