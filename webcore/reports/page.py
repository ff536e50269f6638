"""Self-contained HTML pages, from the Jinja2 templates in `templates/`. All text is escaped."""

from collections.abc import Iterable, Sequence
from html import escape

import plotly.graph_objects as go
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from webcore.units import format_number

type Html = Markup
"""A rendered block, which templates insert without escaping."""

_ENVIRONMENT = Environment(
    loader=PackageLoader("webcore.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)


def render_template(name: str, **context: object) -> Html:
    return Markup(_ENVIRONMENT.get_template(name).render(context))


def render_page(title: str, *blocks: Html) -> str:
    """Return the document. Plotly's source is embedded only if a block contains a figure."""
    has_figure = any('<div class="figure"' in block for block in blocks)
    plotly_source = get_plotlyjs() if has_figure else None
    return str(render_template("page.html", title=title, blocks=blocks, plotly_source=plotly_source))


def render_heading(text: str) -> Html:
    return _render_macro("heading", text)


def render_paragraph(text: str) -> Html:
    return _render_macro("paragraph", text)


def render_alert(text: str) -> Html:
    return _render_macro("alert", text)


def render_list(texts: Iterable[str]) -> Html:
    return _render_macro("list", texts)


def render_lines(texts: Iterable[str]) -> Html:
    """Render a table cell with one unwrapped line per text."""
    return _render_macro("lines", texts)


def render_table(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> Html:
    """Floats are shown to four significant digits."""
    return _render_macro("table", headers, (map(_format_cell, row) for row in rows))


def render_limited_table(
    headers: Iterable[str], rows: Sequence[Iterable[object]], max_row_count: int = 500
) -> list[Html]:
    """Render the first rows, with a note if there are more. No rows give no table."""
    note = render_paragraph(f"The first {max_row_count:,} of {len(rows):,} rows.")
    return [note] * (len(rows) > max_row_count) + [render_table(headers, rows[:max_row_count])] * bool(rows)


def render_figure(figure: go.Figure, height: int = 560) -> Html:
    """A figure with frames gets a player, which labels each frame with its `name`."""
    return _render_macro("figure", serialize_plot_data(figure.to_dict()), height, len(figure.frames))


def serialize_plot_data(data: object) -> Html:
    """Return `data` as JSON that cannot end the `script` element that contains it."""
    return Markup(to_json_plotly(data).replace("<", "\\u003c"))


def escape_plot_text(text: str) -> str:
    """Escape user text for a Plotly label, which would otherwise interpret its links and tags."""
    return escape(text, quote=False)


def _render_macro(name: str, *arguments: object) -> Html:
    return Markup(getattr(_ENVIRONMENT.get_template("blocks.html").module, name)(*arguments))


def _format_cell(value: object) -> object:
    return format_number(value) if isinstance(value, float) else value
