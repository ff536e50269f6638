// The list of jobs.
import { callApi, isJobActive } from "./api.js";
import { createButton, createElement, getElement, setProgress, setText } from "./dom.js";
import { translateMessage } from "./messages.js";

/** @param {Job} job */
export function createJobLinks(job) {
  /** @type {(text: string, path: string) => HTMLElement} */
  const createLink = (text, path) =>
    createElement("a", { href: `/v1/jobs/${job.id}/${path}`, target: "_blank" }, text);
  const fileNames = job.files.filter((name) => !/\.(json|safetensors)$/.test(name));
  return [
    ...fileNames.map((name) => createLink(name, `files/${encodeURIComponent(name)}`)),
    ...(job.files.length ? [createLink("All files", "archive")] : []),
    ...(job.state === "done" ? [createLink("JSON", "result")] : []),
  ];
}

export class JobList {
  /** @type {Map<string, HTMLElement>} By the job's id and state. */
  #rows = new Map();
  #showSearch;

  /** @param {(jobId: string) => void} showSearch */
  constructor(showSearch) {
    this.#showSearch = showSearch;
  }

  /**
   * Rows stay in the document while their state lasts: replacing a button loses its click and its focus.
   * @param {Job[]} jobs
   */
  update(jobs) {
    const list = getElement("jobs");
    const jobsByKey = new Map(jobs.map((job) => [`${job.id} ${job.state} ${job.submitted}`, job]));
    for (const [key, row] of this.#rows) {
      if (jobsByKey.has(key)) continue;
      row.remove();
      this.#rows.delete(key);
    }
    [...jobsByKey].forEach(([key, job], index) => {
      const row = this.#rows.get(key) ?? this.#createRow(job);
      this.#rows.set(key, row);
      if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
      const bar = row.querySelector("progress");
      if (!bar) return;
      setProgress(bar, job.progress);
      bar.nextSibling?.replaceWith(job.progress.stage);
    });
    getElement("no-jobs").hidden = jobs.length > 0;
  }

  /** @param {Job} job */
  #createRow(job) {
    const name = job.name || job.id;
    const submitted = new Date(job.submitted).toLocaleString(undefined, {
      dateStyle: "medium",
      timeStyle: "medium",
    });
    const identity = `${job.id}, submitted ${submitted}`;
    const state = job.error
      ? createElement("span", { className: "error" }, `Failed: ${translateMessage(job.error.message)}`)
      : createElement(
          "span",
          {},
          job.state === "running" ? createElement("progress", {}) : "",
          job.progress.stage,
        );
    const sendRequest = async (/** @type {string} */ method, suffix = "") => {
      setText("job-error");
      await callApi(method, `/v1/jobs/${job.id}${suffix}`).catch((error) =>
        setText("job-error", error.message),
      );
    };
    const deleteJob = () =>
      confirm(`Delete this job and its results?\n\n${name}\n${identity}`) && sendRequest("DELETE");
    const buttons = [
      job.kind === "optimize" &&
        job.state !== "failed" &&
        createButton("Show", () => this.#showSearch(job.id)),
      ["cancelled", "failed"].includes(job.state) &&
        createButton("Resume", () => sendRequest("POST", "/resume")),
      isJobActive(job)
        ? createButton("Cancel", () => sendRequest("POST", "/cancel"))
        : createButton("Delete", deleteJob),
    ];
    return createElement(
      "li",
      {},
      createElement("div", {}, name, createElement("small", {}, identity)),
      state,
      createElement(
        "div",
        { className: "actions" },
        ...createJobLinks(job),
        ...buttons.filter((button) => button !== false),
      ),
    );
  }
}
