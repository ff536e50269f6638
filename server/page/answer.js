// Renders an answer: its verdict, metrics, downloads and report.
import { createElement, getElement } from "./dom.js";
import { createDownloadLink, decodeBase64 } from "./files.js";
import { translateMessage } from "./messages.js";
import { showReport } from "./viewer.js";

/** @type {HTMLAnchorElement[]} */
let downloadLinks = [];

/** @param {Verdict} verdict */
function createVerdict({ level, title, detail = "" }) {
  return createElement("p", { className: `verdict ${level}` }, createElement("strong", {}, title), detail);
}

/** @param {Metric} metric */
function createMetric([label, value, note]) {
  const definition = createElement("dd", {}, value, note ? createElement("small", {}, note) : "");
  return createElement("div", {}, createElement("dt", {}, label), definition);
}

/** @param {Answer} answer The viewer is unchanged if it has no report. */
export function showAnswer({
  verdict,
  metrics = [],
  conditions,
  notes = [],
  content = [],
  files = {},
  report,
  section,
}) {
  for (const link of downloadLinks) URL.revokeObjectURL(link.href);
  downloadLinks = Object.entries(files).map(([name, base64]) => createDownloadLink(name, base64));
  const noteItems = notes.map((note) => createElement("li", {}, translateMessage(note)));
  const blocks = [
    verdict && createVerdict(verdict),
    metrics.length && createElement("dl", {}, ...metrics.map(createMetric)),
    conditions && createElement("p", { id: "conditions", className: "muted" }, conditions),
    notes.length && createElement("ul", {}, ...noteItems),
    ...content,
    downloadLinks.length && createElement("p", { className: "actions" }, "Download", ...downloadLinks),
  ];
  getElement("answer").replaceChildren(...blocks.filter((block) => typeof block === "object"));
  getElement("stale").hidden = true;
  const html =
    report ?? (files["report.html"] && new TextDecoder().decode(decodeBase64(files["report.html"])));
  if (html) showReport(html, section);
}

/** Hides the verdict and dims the rest, since they belong to other inputs. */
export function markAnswerStale() {
  getElement("stale").hidden = !getElement("answer").hasChildNodes();
}
