from playwright.sync_api import expect

from webcore.generators.tangles import tangle
from webcore.operations.optimization import optimize
from webcore.parameters.optimization import Optimization

MARKUP = "</script><img src=x onerror=alert(1)>"
READ_PLOTS_SCRIPT = """() => {
  const names = selector => document.querySelector(selector).data.map(trace => trace.name);
  const threads = id => document.getElementById(id)._fullData
    .filter(trace => trace.mode === "lines").reduce((sum, trace) => sum + trace.x.length / 3, 0);
  return [names("#curves .figure"), threads("original-view"), threads("design-view")];
}"""


def test_explorer_shows_clicked_design_beside_original(browser, tmp_path):
    options = Optimization(evaluations=30, designs=3, retests=1)
    result = optimize(tangle(70, 2), options, tmp_path, worker_count=1, name=MARKUP)
    page, page_errors, request_urls = browser.new_page(offline=True), [], []
    page.set_default_timeout(180_000)
    page.on("pageerror", lambda error: page_errors.append(error))
    page.on("request", lambda request: request_urls.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("h1").text_content() == f"Designs for {MARKUP}"

    design_index = 0 if page.locator("#choice").input_value() != "1" else len(result.designs) - 1
    design = result.designs[design_index]
    page.locator("#front .scatterlayer .trace").first.locator(".point").nth(design_index).click(force=True)
    expect(page.locator("#choice")).to_have_value(str(design_index + 1), timeout=180_000)
    curves = [f"{name} {axis}" for name in ("original", design.name) for axis in "xyz"]
    assert page.evaluate(READ_PLOTS_SCRIPT) == [curves, result.base.threads, design.threads]
    assert page.locator(".modebar-btn").count() > 0
    assert page.locator(".modebar-btn[data-title*=Share]").count() == 0
    assert not page_errors and all(url.startswith(("file:", "data:", "blob:")) for url in request_urls)
