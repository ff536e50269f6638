import plotly.graph_objects as go
from playwright.sync_api import expect

from webcore.reports.page import render_figure, render_page

FRAME_COUNT = 200
READ_POINT_SCRIPT = "document.querySelector('.figure').data?.[0].x[0]"


def test_player_autoplays_pauses_and_keeps_frame_after_purge(browser, tmp_path):
    def create_point(x):
        return go.Scatter3d(x=[x], y=[0], z=[0])

    frames = [{"name": f"Step {index}", "data": [create_point(index)]} for index in range(FRAME_COUNT)]
    animation = render_figure(go.Figure(create_point(0), frames=frames), 300)
    # Over six scenes make the page purge those out of view.
    other_scenes = [render_figure(go.Figure(create_point(0)), 1500)] * 6
    (tmp_path / "page.html").write_text(render_page("Title", animation, *other_scenes), encoding="utf-8")
    page, errors = browser.new_page(offline=True, viewport={"width": 400, "height": 500}), []
    page.set_default_timeout(180_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((tmp_path / "page.html").as_uri())

    page.wait_for_function(f"{READ_POINT_SCRIPT} > 1")
    page.get_by_role("button", name="Pause").click()
    page.keyboard.press("Tab")
    for key in ("End", "ArrowLeft"):
        page.keyboard.press(key)
    expected_index = FRAME_COUNT - 2
    expect(page.locator(".player span")).to_have_text(f"Step {expected_index}")

    page.evaluate("scrollTo(0, 1300)")
    page.wait_for_function(f"{READ_POINT_SCRIPT} === undefined")
    page.evaluate("scrollTo(0, 0)")
    page.wait_for_function(f"{READ_POINT_SCRIPT} === {expected_index}")
    assert errors == []
