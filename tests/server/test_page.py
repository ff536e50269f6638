"""The page's flows, in Chromium and Firefox."""

import csv
import json

import pytest
import rhino3dm
from selenium.webdriver import Keys

from tests.server.live_server import LiveServer, wait_until
from tests.server.page_driver import BROWSERS, PageDriver
from webcore.parameters.optimization import MOVING_LOAD_SAFETY_FACTOR
from webcore.units import format_number

MARKUP = '<img src=x onerror="document.title=1">'
HEADER = "x1_m,y1_m,z1_m,x2_m,y2_m,z2_m"
V_FILE = f"{HEADER}\n-4,0,0,0,0,-3\n0,0,-3,4,0,0\n"
TRIPOD_FILE = f"{HEADER}\n-4,0,0,0,0,3\n3,3,0,0,0,3\n3,-3,0,0,0,3\n"
CALL_SCRIPT = """
const [module, name, argumentLists] = arguments;
return import(`${location.origin}/page/${module}`).then((exports) =>
  argumentLists.map((values) => exports[name](...values)));
"""


@pytest.fixture(scope="module", params=BROWSERS)
def page_driver(request, tmp_path_factory):
    download_directory = tmp_path_factory.mktemp("downloads")
    with BROWSERS[request.param](download_directory) as driver:
        yield PageDriver(driver, download_directory)


@pytest.fixture
def page(page_driver, live_server):
    page_driver.open_page(live_server.url)
    yield page_driver
    assert page_driver.driver.title == "Webcore"


def call_function(page, module, name, argument_lists):
    return page.driver.execute_script(CALL_SCRIPT, module, name, argument_lists)


def open_nylon_v(page, name="v.csv", content=V_FILE):
    page.select_option("Material", "nylon")
    page.type_text("Diameter", "10mm")
    page.click_element("h1")
    page.drop_file(name, content)
    page.wait_for("#answer", "0.01 m")


def test_load_verdict_follows_typed_diameter(page, live_server, hanging_v):
    open_nylon_v(page, f"{MARKUP}.csv")
    assert page.wait_for("#file-names").text == f"{MARKUP}.csv"
    page.type_text("Load anywhere", "200kg")
    page.click_element("#run")
    page.wait_for(".verdict.warning", "Not safe for a person")

    web = live_server.post("/v1/webs/from-curves", hanging_v).successful_json["web"]
    options = {"test": "load", "cases": [{"moving": {"force": "200kg"}}]}
    summary = live_server.post("/v1/simulate", {"web": web, "options": options}).successful_json["summary"]
    assert page.read_metrics()["Greatest tension"] == f"{format_number(summary['greatest_tension'])} N"
    page.click_element("#answer a", "summary.json")
    saved_summary = json.loads(page.wait_for_download("summary.json").read_bytes())
    assert saved_summary["safety_factor"] == pytest.approx(summary["safety_factor"])

    # The click leaves the field, which starts a preview.
    for diameter, level, title in (("20mm", "pass", "Holds 1961 N"), ("2mm", "fail", "overloaded")):
        page.type_text("Diameter", diameter)
        assert page.find_element(".verdict") is None
        page.click_element("#run")
        page.wait_for(f".verdict.{level}", title)


def test_load_verdict_fails_web_that_needs_compression(page):
    open_nylon_v(page, "tripod.csv", TRIPOD_FILE)
    page.click_element("#run")
    assert "no safety factor" in page.wait_for(".verdict.fail", "does not stand as drawn").text


def test_load_verdict_passes_only_moving_load_with_factor_for_person(page):
    def build_summary(factor, position):
        case = {"applied_load": 1500, "load": 1600, "governing_position": position}
        return [{"verdict": "within_capacity", "safety_factor": factor, "cases": [case]}]

    limit = MOVING_LOAD_SAFETY_FACTOR
    summaries = [build_summary(limit - 1e-4, {}), build_summary(limit, {}), build_summary(50, None)]
    verdicts = call_function(page, "questions/load.js", "buildLoadVerdict", summaries)
    assert [verdict["level"] for verdict in verdicts] == ["warning", "pass", "neutral"]
    assert verdicts[0]["title"].endswith("4.99")


def test_format_number_matches_library(page):
    values = [0, 1.23456, 9999.4, 9999.6, 11_490.2, -123_456, 1.2346e7, 1.2346e-4, 6.6864e-8, 2e-12]
    texts = call_function(page, "format.js", "formatNumber", [[value] for value in values])
    assert texts == [format_number(value) for value in values]


def test_list_field_splits_quantities_as_people_type_them(page):
    schema = {"type": "array", "items": {"type": "number"}}
    texts = ["8mm 10mm", "8 mm, 10 mm", "8mm,10mm", "2,5 mm; 3 mm", "-3 m 0 .5m"]
    assert call_function(page, "controls.js", "parseText", [[schema, text] for text in texts]) == [
        ["8mm", "10mm"],
        ["8 mm", "10 mm"],
        ["8mm", "10mm"],
        ["2,5 mm", "3 mm"],
        ["-3 m", "0", ".5m"],
    ]


def test_reading_pairs_tables_and_names_form_labels_in_errors(page, tmp_path):
    (tmp_path / "nodes.csv").write_text("x,y,z\n-4,0,0\n0,0,-3\n4,0,0\n", encoding="ascii")
    page.driver.find_element("id", "files").send_keys(str(tmp_path / "nodes.csv"))
    assert "--" not in page.wait_for("#error", "needs its edges table").text
    page.drop_file("edges.csv", "source,target\n0,1\n1,2\n")
    page.wait_for("#error", "Give one with “Units, if unstated”.")
    assert page.find_control("Units, if unstated").get_attribute("aria-invalid") == "true"
    page.select_option("Units, if unstated", "cm")
    page.wait_for("#answer", "8 × 3 cm")  # noqa: RUF001
    assert page.wait_for("#file-names").text == "nodes.csv, edges.csv"

    with page.enter_viewer():
        page.drop_file("v.csv", V_FILE)
    page.wait_for("#answer", "8 × 3 m")  # noqa: RUF001

    page.click_element("#run")
    page.wait_for("#error", "diameter and material to be stated")
    page.type_text("Diameter", "8")
    page.click_element("#run")
    page.wait_for("#error", "“Diameter”: '8' needs a unit")


def test_every_question_renders_within_narrow_window(page, live_server):
    page.open_page(live_server.url, width=500)
    for label in page.driver.find_elements("css selector", "#questions label"):
        page.click_element("#questions label", label.text)
        for option in page.driver.find_elements("css selector", "#mode option"):
            page.driver.execute_script("document.getElementById('run').textContent = ''")
            page.driver.execute_script(
                "arguments[0].selected = true; arguments[0].parentNode.onchange()", option
            )
            # The label is set last, so a field that is missing from the schema leaves it empty.
            assert page.driver.find_element("id", "run").text
            assert not page.has_horizontal_overflow()


def test_tear_animation_plays_in_view_and_takes_keyboard(page):
    open_nylon_v(page)
    page.click_element("#questions label", "Tear")
    page.click_element("#run")
    page.wait_for("#conditions", "Simulated: stretch test")
    strength = page.read_metrics()["Strength"]
    with page.enter_viewer():
        page.wait_for("p", f"Mean of the tested axes: strength {strength}")
        slider = page.wait_for(".player input")
        wait_until(lambda: int(slider.get_property("value")) > 0)
        slider.send_keys(Keys.HOME, Keys.ARROW_RIGHT)
        assert slider.get_property("value") == "1"
        assert page.find_element(".player button", "Play")

    page.select_option("Method", "Predict with a model")
    page.click_element("#run")
    wait_until(lambda: not page.find_element("#answer a"))
    assert page.read_metrics()["Strength"].endswith("N/m")


def test_impact_verdict_passes_only_undamaged_catch_with_factor_for_person(page):
    summary = {"outcome": "caught", "safety_factor": 5, "broken_thread_count": 0, "drops": [{}, {}]}
    summary |= {"impactor_mass": 100, "peak_deceleration": 50}
    changes = [
        {},
        {"drops": [{}]},
        {"safety_factor": 4.9},
        {"broken_thread_count": 1},
        {"outcome": "slipped_through"},
        {"outcome": "not_as_drawn"},
    ]
    summaries = [[summary | change] for change in changes]
    verdicts = call_function(page, "questions/impact.js", "buildImpactVerdict", summaries)
    assert [verdict["level"] for verdict in verdicts] == ["pass", "neutral", "warning", *["fail"] * 3]


def test_found_form_opens_for_vibration_and_impact(page):
    open_nylon_v(page)
    page.click_element("#questions label", "Find the form")
    page.type_text("Prestress", "1kN")
    page.click_element("#run")
    page.wait_for("#conditions", "form finding")
    assert float(page.read_metrics()["Max tension"].removesuffix(" N")) == pytest.approx(1000, rel=0.01)
    page.click_element("#answer button", "Open this form")
    page.wait_for("#file-names", "form.json")

    page.click_element("#questions label", "Vibrate")
    page.type_text("Modes", "2")
    page.click_element("#run")
    page.wait_for("#conditions", "natural frequencies")
    assert list(page.read_metrics()) == ["Mode 1", "Mode 2"]

    page.click_element("#questions label", "Catch a fall")
    page.type_text("Mass", "5000kg")
    page.type_text("Position", "0 0 0")
    page.click_element("#run")
    page.wait_for(".verdict.fail", "Not caught")


def test_search_uses_inputs_and_offers_each_design(page, live_server):
    open_nylon_v(page, f"{MARKUP}.csv")
    page.click_element("#questions label", "Improve")
    page.type_text("Stock sizes", "8 mm, 14 mm, 30 mm")
    page.type_text("Load anywhere", "200kg")
    page.type_text("Time", "10min")
    page.click_element("#question summary")
    page.type_text("Evaluations", "10")
    page.click_element("#run")
    page.wait_for("#answer tr", "design-01")
    assert "not for a person" in page.wait_for("#answer tr", "original").text

    design_buttons = "#answer tr:nth-child(3) button"
    page.click_element(design_buttons, "Cut list")
    with page.wait_for_download("design-01-cut-list.csv").open(encoding="utf-8-sig") as file:
        assert {float(row["diameter_mm"]) for row in csv.DictReader(file)} == {14}
    page.click_element(design_buttons, ".3dm")
    assert len(rhino3dm.File3dm.Read(str(page.wait_for_download("design-01.3dm"))).Objects) >= 2

    page.click_element("#run")
    page.wait_for("#answer", "This search has run before")
    page.click_element(design_buttons, "Open")
    page.wait_for("#answer", "0.014 m")
    page.click_element("#questions label", "Hold a load")
    page.click_element("#run")
    page.wait_for(".verdict.pass")

    job = live_server.get("/v1/jobs").successful_json["jobs"][0]
    assert job["name"].startswith(f"{MARKUP}.csv: Lightest") and "time 10min" in job["name"]
    page.click_element("#jobs li:first-child button", "Delete")
    assert f"{job['name']}\n{job['id']}" in page.accept_dialog()
    wait_until(lambda: live_server.get(f"/v1/jobs/{job['id']}").status == 404)


def test_job_list_resumes_job_and_follows_server_restart(page_driver, tmp_path):
    page = page_driver
    with LiveServer(tmp_path) as server:
        page.open_page(server.url, width=500)
        options = {"count": 10_000, "threads": [300, 400]}
        server.post("/v1/jobs/dataset", {"options": options, "name": MARKUP * 3})
        for label in ("Cancel", "Resume", "Cancel"):
            if label == "Cancel":
                # The row is replaced when the queued job starts, which would lose the click.
                page.wait_for("#jobs progress")
            page.click_element("#jobs button", label)
            wait_until(lambda label=label: not page.find_element("#jobs button", label))
        page.wait_for("#jobs li", MARKUP)
        assert not page.has_horizontal_overflow()

        server.kill()
        page.wait_for("#server-error", "does not answer")
        page.click_element("#example")
        page.wait_for("#error", "not running")
        server.start()
        page.wait_for("#status", "Version")
        assert page.find_element(".error") is None
