"""Reports as one self-contained HTML page."""

import functools
import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from seatrial._json import Document, decode
from seatrial._render import draw, summary, words
from seatrial._render.charts import Chart

if TYPE_CHECKING:
    import jinja2


def as_page(*reports: Document) -> str:
    """Return a page that shows the reports and embeds them as JSON."""
    stored = reports[0] if len(reports) == 1 else list(reports)
    return render("report.html.j2", reports=decode(list(reports)), stored=stored)


def as_notebook_cell(report: Document) -> str:
    """Return a fragment whose styles cannot touch the notebook's own."""
    return render("cell.html.j2", report=decode(report))


def render(template: str, **context: Any) -> str:
    """Fill a template, in which ``chart | svg`` draws a chart and all text is escaped."""
    return _environment().get_template(template).render(context, chart_ids=itertools.count())


@functools.cache
def _environment() -> "jinja2.Environment":
    import jinja2
    from markupsafe import Markup

    @jinja2.pass_context
    def svg(context: Any, chart: Chart) -> Markup:
        return Markup(draw.as_inline_svg(chart, prefix=f"c{next(context['chart_ids'])}"))

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else words.printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False, "separators": (",", ":")}
    environment.tests["list"] = lambda value: isinstance(value, list)
    environment.filters.update(
        svg=svg,
        figure=_figure,
        phrase=_phrase,
        reasons=summary.reasons,
        waivers=summary.waivers,
        worst_first=summary.worst_first,
    )
    return environment


def _figure(value: Any, interval: Any = None) -> str:
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return words.estimate(value, interval)
    return "–" if value is None else _phrase(value)


def _phrase(value: Any) -> str:
    """Word an entry of the provenance on one line."""
    if isinstance(value, Mapping):
        entries = [
            f"{key} ({_phrase(item)})" if isinstance(item, Mapping) else f"{key}: {_phrase(item)}"
            for key, item in value.items()
        ]
        return ", ".join(entries) or "none"
    if isinstance(value, (list, tuple)):
        return ", ".join(map(_phrase, value)) or "none"
    return "none" if value is None else str(value)
