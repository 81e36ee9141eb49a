"""Reports as one self-contained HTML page."""

import functools
import itertools
import logging
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from seatrial import _words as words
from seatrial._json import Document, decode
from seatrial._render import draw, summary
from seatrial._render.charts import PHONE, WIDE, Chart
from seatrial._render.headlines import headlines
from seatrial._render.outline import outline
from seatrial._render.tables import as_records

if TYPE_CHECKING:
    import jinja2

# The first loss may be one chart's fault. After the second, a page does not wait for more.
_MOST_ENGINES_LOST = 2
_SIZES = {"third": 360, "half": 620}


def as_page(*reports: Document) -> str:
    """Return a page that shows the reports and embeds them as JSON."""
    stored = reports[0] if len(reports) == 1 else list(reports)
    return render("report.html.j2", reports=decode(list(reports)), stored=stored)


def as_notebook_cell(report: Document) -> str:
    """Return a fragment whose styles cannot touch the notebook's own."""
    return render("cell.html.j2", report=decode(report))


def render(template: str, **context: Any) -> str:
    """Fill a template, in which ``chart | drawn(name)`` is a figure and all text is escaped."""
    drawings = _Drawings()
    text = _environment().get_template(template).render(context, drawings=drawings)
    if drawings.failures:
        # Not a warning, which a filter could turn into an error that costs the page.
        logging.getLogger("seatrial").warning(
            "The page lacks %s. %s",
            words.count(len(drawings.failures), "chart"),
            drawings.failures[0],
        )
    return text


class _Drawings:
    """The charts of one page. In the place of one that cannot be drawn, the page says why."""

    def __init__(self) -> None:
        self.failures: list[str] = []
        self._losses: list[str] = []
        self._ids = itertools.count()

    def figure(self, chart: Chart, name: object) -> str:
        from markupsafe import Markup

        name = words.printable(name)
        if len(self._losses) >= _MOST_ENGINES_LOST:
            reason = self._losses[-1]
        else:
            try:
                svg = self._svg(chart)
                size = _size(svg)
                if chart.get("width") == WIDE:
                    size, svg = "twice", svg + self._svg({**chart, "width": PHONE})
            except draw.EngineLost as error:
                self._losses.append(reason := str(error))
            except (ValueError, TypeError):
                # The engine's own words may quote the data.
                reason = "The chart engine did not accept it."
            else:
                figure = Markup('<figure role="img" aria-label="Chart: {}" class="{}">{}</figure>')
                return figure.format(name, size, Markup(svg))
        self.failures.append(reason)
        notice = Markup('<p class="undrawn">The chart “{}” could not be drawn. {}</p>')
        return notice.format(name, reason)

    def _svg(self, chart: Chart) -> str:
        return draw.as_inline_svg(chart, prefix=f"c{next(self._ids)}")


def _size(svg: str) -> str:
    """Say what share of a row a picture needs, for its text to stay legible."""
    found = re.search(r' width="(\d+)', svg)
    width = int(found[1]) if found else 0
    return next((size for size, most in _SIZES.items() if width <= most), "full")


@functools.cache
def _environment() -> "jinja2.Environment":
    import jinja2
    from markupsafe import Markup

    @jinja2.pass_context
    def drawn(context: Any, chart: Chart, name: object) -> Any:
        return context["drawings"].figure(chart, name)

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else words.printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False, "separators": (",", ":")}
    environment.tests["status"] = summary.is_status
    environment.filters.update(
        drawn=drawn,
        figure=_figure,
        headlines=headlines,
        outline=outline,
        phrase=_phrase,
        records=as_records,
        reasons=summary.reasons,
        waivers=summary.waivers,
        tally=summary.tally,
    )
    return environment


def _figure(value: Any, interval: Any = None) -> str:
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return "–" if value != value else words.estimate(value, interval)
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
        items = list(map(_phrase, value))
        return (" " if all(item.endswith(".") for item in items) else ", ").join(items) or "none"
    return "none" if value is None else str(value)
