import plotly.graph_objects as go
import pytest

from webcore.reports import page

MARKUP = "</script><img src=x>{{ 7 * 7 }}"


@pytest.mark.parametrize(
    "block",
    [
        page.render_heading(MARKUP),
        page.render_paragraph(MARKUP),
        page.render_alert(MARKUP),
        page.render_list([MARKUP]),
        page.render_table([MARKUP], [[MARKUP, page.render_lines([MARKUP, MARKUP])]]),
        MARKUP,
    ],
    ids=["heading", "paragraph", "alert", "list", "table", "plain_text"],
)
def test_render_page_escapes_text_exactly_once(block):
    html = page.render_page("Title", block)
    assert "&lt;/script&gt;&lt;img src=x&gt;{{ 7 * 7 }}" in html
    assert "<img" not in html and "&amp;" not in html


def test_render_figure_keeps_text_inside_script_element():
    block = page.render_figure(go.Figure(go.Scatter(name=MARKUP)))
    assert block.count("</script>") == 1 and "<img" not in block


def test_render_table_formats_floats_and_keeps_line_breaks():
    table = page.render_table(["a"], [[1.23456, 123456.0, page.render_lines(["x", "y"])]])
    assert '<td>1.235</td><td>123,500</td><td><span class="lines">x<br>y</span></td>' in table


def test_render_page_embeds_plotly_only_with_figure():
    assert "plotly.js v" not in page.render_page("Title", page.render_paragraph('<div class="figure"'))
    assert "plotly.js v" in page.render_page("Title", page.render_figure(go.Figure()))
