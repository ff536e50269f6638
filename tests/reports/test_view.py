from tests.io.webs import import_for_description
from webcore.mechanics.strain_test import run_strain_test
from webcore.operations.view import render_view_page
from webcore.parameters.simulation import Simulation

NAME = "<img src=x> & <b>.csv"


def test_view_page_renders_offline_and_escapes_name(tmp_path, browser):
    imported = import_for_description({NAME: "0,0,0,10,0,0\n5,-5,0,5,5,0\n7,0.02,0,7,5,0\n"}, units="m")
    (tmp_path / "web.html").write_text(render_view_page(imported), encoding="utf-8")
    events = []
    page = browser.new_page(offline=True)
    page.on("request", lambda request: events.append(request.url))
    page.on("pageerror", lambda error: events.append(error))
    page.goto((tmp_path / "web.html").as_uri())
    page.wait_for_selector(".legendtext")
    assert page.inner_text("h1") == imported.name
    legend = page.locator(".legendtext").all_text_contents()
    assert legend == ["Threads", "Anchors", "Joined at a crossing (1)", "Near misses (1)"]
    assert page.locator(".modebar-btn").count() > 0
    assert page.locator(".modebar-btn[data-title*=Share]").count() == 0
    assert events == [(tmp_path / "web.html").as_uri()]


def test_tearing_section_states_strength_of_its_axis_and_labels_the_mean():
    imported = import_for_description({"v.csv": "-4,0,0,0,0,-3\n0,0,-3,4,0,0\n"}, units="m")
    result = run_strain_test(imported.web, Simulation())
    html = render_view_page(imported, "stretch")
    assert result.axes[0].strength > 1.1 * result.strength
    assert f"along x: strength {result.axes[0].strength:.4g} N/m" in html
    assert f"Mean of the tested axes: strength {result.strength:.4g} N/m" in html
