// Polls the server's health and jobs.
import { callApi, OFFLINE_MESSAGE, sleep } from "./api.js";
import { getElement, setText } from "./dom.js";

const POLL_MILLISECONDS = 1000;
const TIMEOUT_MILLISECONDS = 15_000;

/** @param {import("./jobs.js").JobList} jobList */
async function refreshStatus(jobList) {
  const signal = AbortSignal.timeout(TIMEOUT_MILLISECONDS);
  const requests = ["/v1/health", "/v1/jobs"].map((path) => callApi("GET", path, { signal }));
  const responses = await Promise.all(requests).catch(() => undefined);
  getElement("jobs").inert = !responses;
  getElement("shutdown").toggleAttribute("disabled", !responses);
  if (!responses) {
    setText("status", "Not connected");
    setText(
      "server-error",
      "The server does not answer. Start it with python -m server, and this page reconnects.",
    );
    return;
  }
  const [health, { jobs }] = responses;
  const state = health.status === "ready" ? `ready, on ${health.device?.toUpperCase()}` : "warming up";
  setText("status", `Version ${health.version}, ${state}`);
  setText("server-error", health.problems.join(" "));
  for (const id of ["error", "job-error"]) {
    if (getElement(id).textContent === OFFLINE_MESSAGE) setText(id);
  }
  jobList.update(jobs);
}

/** @param {import("./jobs.js").JobList} jobList */
export async function pollStatus(jobList) {
  while (true) {
    if (!document.hidden) await refreshStatus(jobList);
    await sleep(POLL_MILLISECONDS);
  }
}

export async function shutDownServer() {
  if (!confirm("Stop the server? Unfinished jobs resume when it next starts.")) return;
  await callApi("POST", "/v1/shutdown").catch((error) => setText("server-error", error.message));
}
