export const OFFLINE_MESSAGE = "The server is not running.";

export class ApiError extends Error {
  /** @param {{message: string, field?: string | null}} detail `field` is the dotted path of the invalid value. */
  constructor({ message, field }) {
    super(message);
    this.field = field ?? "";
  }
}

/**
 * @param {string} method
 * @param {string} path
 * @param {{body?: Json, signal?: AbortSignal}} options
 * @returns {Promise<Json>} The parsed body if it is JSON, and otherwise its text.
 */
export async function callApi(method, path, { body, signal } = {}) {
  let response, text;
  try {
    // `location.origin` omits any credentials in the page's URL, which `fetch` rejects.
    response = await fetch(location.origin + path, {
      method,
      body: body && JSON.stringify(body),
      signal,
    });
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    throw new ApiError({ message: OFFLINE_MESSAGE });
  }
  const content = text && response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : text;
  if (!response.ok)
    throw new ApiError(content.error ?? { message: `The server answered ${response.status}.` });
  return content;
}

/** @param {Job} job */
export const isJobActive = (job) => job.state === "queued" || job.state === "running";

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
