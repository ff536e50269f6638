// Draws a report's figures, and plays those that have frames.
(() => {
  // Browsers allow about 16 WebGL contexts per page, so beyond this count, scenes far from the viewport are purged.
  const MAX_SCENE_COUNT = 6;
  const FRAME_MILLISECONDS = 150;
  // The cameras are set for a scene at least this wide, relative to its height.
  const MIN_ASPECT_RATIO = 1.25;
  // Axis labels do not shrink with the scene.
  const LABEL_PIXELS = 100;

  /** @param {Element} plot */
  const getFigureJson = (plot) => plot.nextElementSibling?.textContent ?? "";

  /**
   * Moves the camera back in a small or narrow figure, whose axis labels would otherwise be clipped.
   * @param {Plot} plot
   * @param {Figure} figure
   */
  function fitCamera(plot, { layout }) {
    const eye = layout.scene?.camera?.eye;
    if (!eye) return;
    const [bottom, top] = layout.scene?.domain?.y ?? [0, 1];
    const height = plot.clientHeight * (top - bottom);
    const size = Math.min(height, plot.clientWidth / MIN_ASPECT_RATIO);
    const factor = (height / size) * (0.9 + LABEL_PIXELS / size);
    Object.assign(eye, {
      x: eye.x * factor,
      y: eye.y * factor,
      z: eye.z * factor,
    });
  }

  class Player {
    /** @type {Frame[]} */
    #frames = [];
    #isPlaying = !matchMedia("(prefers-reduced-motion: reduce)").matches;
    #isVisible = false;
    #isPointerDown = false;
    #timer = 0;

    /**
     * @param {Plot} plot
     * @param {Element} controls
     */
    constructor(plot, controls) {
      this.plot = plot;
      this.button = /** @type {HTMLButtonElement} */ (controls.querySelector("button"));
      this.slider = /** @type {HTMLInputElement} */ (controls.querySelector("input"));
      this.label = /** @type {HTMLElement} */ (controls.querySelector("span"));
      this.button.addEventListener("click", () => {
        if (!this.#isPlaying && this.slider.value === this.slider.max) this.#showFrame(0);
        this.#setPlaying(!this.#isPlaying);
      });
      this.slider.addEventListener("input", () => {
        this.#setPlaying(false);
        this.#showFrame(this.slider.valueAsNumber);
      });
      // A redraw during a drag would reset the camera.
      plot.addEventListener("pointerdown", () => (this.#isPointerDown = true), {
        capture: true,
      });
      for (const type of ["pointerup", "pointercancel"]) {
        addEventListener(type, () => (this.#isPointerDown = false), {
          capture: true,
        });
      }
      new IntersectionObserver(
        (entries) => (this.#isVisible = entries.some(({ intersectionRatio }) => intersectionRatio >= 0.3)),
        { threshold: 0.3 },
      ).observe(plot);
    }

    /**
     * Continues from the slider's frame, so a figure that was purged does not restart.
     * @param {Frame[]} frames
     */
    start(frames) {
      this.#frames = frames;
      this.#showFrame(this.slider.valueAsNumber);
      this.#setPlaying(this.#isPlaying);
    }

    /** @param {boolean} isPlaying */
    #setPlaying(isPlaying) {
      this.#isPlaying = isPlaying;
      this.button.textContent = isPlaying ? "Pause" : "Play";
      clearTimeout(this.#timer);
      if (isPlaying) this.#timer = setTimeout(() => this.#advanceFrame(), FRAME_MILLISECONDS);
    }

    #advanceFrame() {
      if (this.#isVisible && !this.#isPointerDown) this.#showFrame(this.slider.valueAsNumber + 1);
      this.#setPlaying(this.slider.value !== this.slider.max);
    }

    /** @param {number} index */
    #showFrame(index) {
      const frame = this.#frames[index];
      if (!frame || !this.plot.data) return;
      this.slider.valueAsNumber = index;
      this.label.textContent = this.slider.ariaValueText = frame.name ?? `Frame ${index + 1}`;
      const data = [...this.plot.data];
      frame.data.forEach((trace, position) => {
        const traceIndex = frame.traces?.[position] ?? position;
        data[traceIndex] = mergeObjects(data[traceIndex], trace);
      });
      Plotly.react(this.plot, data, mergeObjects(this.plot.layout, frame.layout ?? {}), plotConfig);
    }
  }

  /**
   * Returns `base` with `changes` applied recursively. Arrays, including Plotly's encoded ones, are replaced.
   * @param {any} base
   * @param {any} changes
   * @returns {any}
   */
  function mergeObjects(base, changes) {
    const isMergeable = (/** @type {any} */ value) => value?.constructor === Object && !("bdata" in value);
    if (!isMergeable(base) || !isMergeable(changes)) return changes;
    const entries = Object.entries(changes).map(([key, value]) => [key, mergeObjects(base[key], value)]);
    return { ...base, ...Object.fromEntries(entries) };
  }

  const plots = /** @type {Plot[]} */ ([...document.querySelectorAll(".figure")]);
  const sceneCount = plots.filter((plot) => getFigureJson(plot).includes('3d"')).length;
  /** @type {Map<Element, Player>} */
  const players = new Map();

  /** @param {Plot} plot */
  async function drawFigure(plot) {
    /** @type {Figure} */
    const figure = JSON.parse(getFigureJson(plot));
    fitCamera(plot, figure);
    await Plotly.newPlot(plot, {
      data: figure.data,
      layout: figure.layout,
      config: plotConfig,
    });
    players.get(plot)?.start(figure.frames ?? []);
  }

  const observer = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        const plot = /** @type {Plot} */ (target);
        if (isIntersecting && !plot.data) drawFigure(plot);
        const hasScene = plot.querySelector(".gl-container canvas") !== null;
        if (!isIntersecting && hasScene && sceneCount > MAX_SCENE_COUNT) Plotly.purge(plot);
      }
    },
    { rootMargin: "800px" },
  );
  plots.forEach((plot, index) => {
    plot.id = `figure-${index}`;
    const controls = plot.previousElementSibling;
    if (controls?.matches(".player")) players.set(plot, new Player(plot, controls));
    observer.observe(plot);
  });
})();
