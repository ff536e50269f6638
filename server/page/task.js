// The page's current request. A new one aborts it, so an old response never replaces a newer one.
import { ApiError, callApi, isJobActive, sleep } from "./api.js";
import { getElement, setProgress, setText } from "./dom.js";
import { markInvalidField, translateMessage } from "./messages.js";

const POLL_MILLISECONDS = 700;

let controller = new AbortController();

/** @param {Partial<Job["progress"]>} progress */
function showProgress(progress) {
  setText("task-stage", progress.stage);
  setProgress(/** @type {HTMLProgressElement} */ (getElement("task-progress")), progress);
}

/** @param {Error} [error] Clears the error if omitted. */
export function showError(error) {
  setText("error", error && translateMessage(error.message));
  markInvalidField(error);
}

export function abortTask() {
  controller.abort();
  getElement("task").hidden = true;
}

/**
 * @param {string} stage
 * @param {(signal: AbortSignal) => Promise<unknown>} task
 */
export async function runTask(stage, task) {
  abortTask();
  const { signal } = (controller = new AbortController());
  showError();
  showProgress({ stage });
  getElement("task").hidden = false;
  getElement("cancel").onclick = abortTask;
  try {
    await task(signal);
  } catch (error) {
    if (!signal.aborted) showError(/** @type {Error} */ (error));
  }
  if (!signal.aborted) getElement("task").hidden = true;
}

/**
 * Shows a job's progress until it ends. Aborting leaves the job running; the Cancel button cancels it.
 * @param {string} jobId
 * @param {AbortSignal} signal
 * @returns {Promise<Json>} Its final status.
 */
export async function waitForJob(jobId, signal) {
  getElement("cancel").onclick = () => callApi("POST", `/v1/jobs/${jobId}/cancel`).catch(showError);
  while (true) {
    const job = await callApi("GET", `/v1/jobs/${jobId}`, { signal });
    if (job.error) throw new ApiError(job.error);
    if (!isJobActive(job)) return job;
    showProgress(job.progress);
    await sleep(POLL_MILLISECONDS);
  }
}
