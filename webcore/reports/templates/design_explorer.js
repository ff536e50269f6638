(() => {
  const config = plotConfig;
  const getElement = (/** @type {string} */ selector) =>
    /** @type {Plot} */ (document.querySelector(selector));
  /** @type { {designs: {web: any, curves: object[]}[], initialIndex: number} } */
  const { designs, initialIndex } = JSON.parse(getElement("#designs").textContent);
  const [front, curves, originalView, designView] = [
    "#front .figure",
    "#curves .figure",
    "#original-view",
    "#design-view",
  ].map(getElement);
  const choice = /** @type {HTMLSelectElement} */ (document.getElementById("choice"));
  for (const plot of [front, curves]) {
    Plotly.newPlot(plot, {
      ...JSON.parse(plot.nextElementSibling?.textContent ?? ""),
      config,
    });
  }
  let camera = designs[0].web.layout.scene.camera;

  /**
   * @param {Plot} view
   * @param {number} designIndex
   */
  function drawWeb(view, designIndex) {
    const { data, layout } = structuredClone(designs[designIndex].web);
    layout.scene.camera = structuredClone(camera);
    Plotly.react(view, data, layout, config);
  }

  /** @param {number} designIndex */
  function showDesign(designIndex) {
    choice.selectedIndex = designIndex;
    drawWeb(designView, designIndex);
    const lines = [...new Set([0, designIndex])].flatMap((index) => designs[index].curves);
    Plotly.react(curves, structuredClone(lines), curves.layout, config);
    const [points, pointIndex] = designIndex ? [front.data?.[0], designIndex - 1] : [front.data?.[1], 0];
    Plotly.restyle(front, { x: [[points.x[pointIndex]]], y: [[points.y[pointIndex]]] }, 2);
  }

  drawWeb(originalView, 0);
  showDesign(initialIndex);
  front.on("plotly_click", (event) => showDesign(event.points[0].customdata));
  choice.addEventListener("change", () => showDesign(Number(choice.value)));
  for (const [source, target] of [
    [originalView, designView],
    [designView, originalView],
  ]) {
    source.on("plotly_relayout", (change) => {
      const newCamera = change["scene.camera"];
      if (newCamera && JSON.stringify(newCamera) !== JSON.stringify(camera)) {
        camera = structuredClone(newCamera);
        Plotly.relayout(target, { "scene.camera": newCamera });
      }
    });
  }
})();
