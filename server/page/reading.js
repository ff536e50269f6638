// The web's files and read options, and its preview.
import { markAnswerStale, showAnswer } from "./answer.js";
import { callApi } from "./api.js";
import { getElement, setText } from "./dom.js";
import { SchemaForm } from "./form.js";
import { formatNumber, formatRange } from "./format.js";
import { WebSource } from "./source.js";
import { runTask } from "./task.js";
import { clearViewer, showReport } from "./viewer.js";

const { materials } = await callApi("GET", "/v1/materials");
const materialNames = materials.map((/** @type {Json} */ material) => material.name);
const placeholder = "As in the file";

export const readForm = new SchemaForm(getElement("read-options"));
readForm.render({
  route: "/v1/webs/import",
  fields: [
    { path: "options.material", choices: materialNames, placeholder },
    { path: "options.diameter", placeholder: "As in the file, or 8mm" },
    {
      path: "options.units",
      label: "Units, if unstated",
      choices: ["um", "mm", "cm", "m", "in", "ft"],
      placeholder,
    },
    { path: "options.anchor_rule", placeholder },
  ],
  moreFields: [{ path: "options.default_material", choices: materialNames }, { path: "options.*" }],
});

/** @type {WebSource | undefined} */
let source;

const buildReadOptions = () => readForm.buildBody({ options: {} }).options;

/**
 * @param {Json} info
 * @returns {string[]}
 */
export function listImportNotes({ assumed, notes }) {
  return [
    ...(assumed.length ? [`The file states no ${assumed.join(" or ")}, so the default is used.`] : []),
    ...notes,
  ];
}

/**
 * @param {Json} info
 * @returns {Answer}
 */
function describeWeb(info) {
  const sides = info.size.slice(0, info.axes.length).map(formatNumber);
  return {
    metrics: [
      ["Threads", info.threads.toLocaleString("en")],
      [
        "Anchors",
        info.anchors.toLocaleString("en"),
        info.anchor_rule === "marked" ? "marked" : `by the rule '${info.anchor_rule}'`,
      ],
      ["Size", `${sides.join(" × ")} ${info.units}`],
      ["Material", info.materials.join(", ")],
      ["Diameter", formatRange(info.diameter, info.units)],
    ],
    notes: listImportNotes(info),
  };
}

/** @param {AbortSignal} signal */
export async function importWeb(signal) {
  if (!source) throw new Error("Drop a file first, or try the example.");
  const [currentSource, options] = [source, buildReadOptions()];
  const response = await currentSource.importWeb(options, signal);
  return {
    ...response,
    name: currentSource.name,
    renderView: () => currentSource.renderView(options, signal),
    buildUpload: () => currentSource.buildUpload(options),
  };
}

export function previewWeb() {
  const currentSource = source;
  if (!currentSource) return;
  markAnswerStale();
  runTask("Reading", async (signal) => {
    // The view comes first, since it also shows a web that has no anchors yet.
    const html = await currentSource
      .renderView(buildReadOptions(), signal)
      .finally(() => setText("file-names", source?.name));
    showAnswer({});
    showReport(html);
    showAnswer(describeWeb((await importWeb(signal)).info));
  });
}

/** @param {File[]} files */
export function openFiles(files) {
  if (!files.length) return;
  source = new WebSource(files, source);
  setText("file-names", source.name);
  showAnswer({});
  clearViewer();
  previewWeb();
}

/**
 * Opens a web that the server made. The read options are reset, since they would override its properties.
 * @param {string} name
 * @param {string} web
 */
export function openWeb(name, web) {
  resetReadOptions();
  openFiles([new File([web], `${name}.json`)]);
}

export function resetReadOptions() {
  /** @type {HTMLFormElement} */ (getElement("read-options")).reset();
}
