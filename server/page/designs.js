// A search's answer: its designs, each with its downloads.
import { callApi } from "./api.js";
import { createButton, createElement } from "./dom.js";
import { createDownloadLink } from "./files.js";
import { formatLabel, formatQuantity, formatSafetyFactor } from "./format.js";
import { createJobLinks } from "./jobs.js";
import { openWeb } from "./reading.js";
import { showError } from "./task.js";
import { buildLowFactorVerdict, ENGINEER_NOTE, PERSON_SAFETY_FACTOR } from "./verdicts.js";

const REVOKE_MILLISECONDS = 60_000;

/**
 * @param {string} jobId
 * @param {string} name
 */
function createDesignActions(jobId, name) {
  const fetchWeb = async () => (await callApi("GET", `/v1/jobs/${jobId}/designs/${name}?webs=text`)).web;
  /** @type {(format: string, fileName: string) => Promise<void>} */
  const downloadExport = async (format, fileName) => {
    const { files } = await callApi("POST", "/v1/export", {
      body: { web: await fetchWeb(), options: { format } },
    });
    const link = createDownloadLink(fileName, Object.values(files)[0]);
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), REVOKE_MILLISECONDS);
  };
  const actions = {
    "Cut list": () => downloadExport("cutlist", `${name}-cut-list.csv`),
    ".3dm": () => downloadExport("3dm", `${name}.3dm`),
    Open: async () => openWeb(name, await fetchWeb()),
  };
  const buttons = Object.entries(actions).map(([label, run]) =>
    createButton(label, () => run().catch(showError), "link"),
  );
  return createElement("div", { className: "actions" }, ...buttons);
}

/**
 * @param {Json} design
 * @param {string} metric
 * @param {string} unit
 * @returns {Node | string}
 */
function formatCell(design, metric, unit) {
  const value = design[metric];
  if (value === null) return "";
  if (!metric.endsWith("safety_factor")) return formatQuantity(value, unit);
  if (value >= PERSON_SAFETY_FACTOR) return formatSafetyFactor(value);
  const text = value
    ? `${formatSafetyFactor(value)} (${value < 1 ? "fails" : "not for a person"})`
    : "none (fails)";
  return createElement("strong", { className: "error" }, text);
}

/** @param {Json} job */
function createDesignTable({ id, front }) {
  const names = new Set([...front.objectives, "mass", "safety_factor", "drop_safety_factor", "sag"]);
  const metrics = [...names].filter((name) => name in front.units);
  /** @type {(tag: "th" | "td", cells: (Node | string)[]) => HTMLElement} */
  const createRow = (tag, cells) =>
    createElement("tr", {}, ...cells.map((cell) => createElement(tag, {}, cell)));
  const rows = [front.base, ...front.designs].map((design) =>
    createRow("td", [
      design.role ? `${design.name}: ${design.role}` : design.name,
      ...metrics.map((metric) => formatCell(design, metric, front.units[metric])),
      createDesignActions(id, design.name),
    ]),
  );
  const header = createRow("th", ["Design", ...metrics.map(formatLabel), ""]);
  return createElement("div", { className: "table" }, createElement("table", {}, header, ...rows));
}

/**
 * @param {Json} front
 * @returns {Verdict}
 */
function buildSearchVerdict({ status, test, objectives: [objective], base, designs, units }) {
  if (status !== "finished") {
    return {
      level: "warning",
      title: "Stopped early: the designs are not re-tested",
      detail: "Resume the search under Jobs.",
    };
  }
  const [best] = designs;
  if (!best) return { level: "fail", title: "No design meets the constraints" };
  /** @type {number[]} */
  const factors = designs.map((/** @type {Json} */ design) =>
    Math.min(design.safety_factor ?? Infinity, design.drop_safety_factor ?? Infinity),
  );
  if (Math.min(...factors) < PERSON_SAFETY_FACTOR) {
    return buildLowFactorVerdict(Math.min(...factors), "The weakest design meets the constraints");
  }
  const [before, after] = [base, best].map((design) => formatQuantity(design[objective], units[objective]));
  const detail = `The designs are simulated ${test === "load" ? `under this search's loads only. ${ENGINEER_NOTE}` : "in tearing. Open one to test it under a load."}`;
  return {
    level: "neutral",
    title: `${formatLabel(objective)} ${after}, from ${before}`,
    detail,
  };
}

/**
 * @param {Json} job A finished or cancelled search's status.
 * @returns {Promise<Answer>}
 */
export async function buildSearchAnswer(job) {
  if (!job.files.includes("report.html"))
    throw new Error("The search stopped before it had a design. Resume it under Jobs.");
  return {
    verdict: buildSearchVerdict(job.front),
    conditions: `Simulated: ${job.name || job.id}.`,
    notes: job.front.notes,
    content: [createDesignTable(job), createElement("p", { className: "actions" }, ...createJobLinks(job))],
    report: await callApi("GET", `/v1/jobs/${job.id}/files/report.html`),
  };
}
