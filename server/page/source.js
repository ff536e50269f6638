// The files that the user chose, and the web that the server reads from them.
import { ApiError, callApi } from "./api.js";
import { readBase64 } from "./files.js";

// Base64 adds a third, and the server takes 128 MB.
const MAX_MEGABYTES = 95;

export class WebSource {
  /** @type {File[]} */
  files;
  /** Whether the files may be a nodes or edges table that lacks the other. */
  #isIncomplete;
  /** @type {File[]} */
  #previousTables;
  #useUnits = false;
  #optionsKey = "";
  /** @type {Json} */
  #importResponse;

  /**
   * @param {File[]} files
   * @param {WebSource} [previous] If it is incomplete and so is `files`, they are read together.
   */
  constructor(files, previous) {
    this.files = files;
    this.#isIncomplete = files.length === 1;
    const names = files.map((file) => file.name);
    this.#previousTables =
      previous && previous.#isIncomplete ? previous.files.filter(({ name }) => !names.includes(name)) : [];
  }

  get name() {
    return this.files.map((file) => file.name).join(", ");
  }

  /**
   * @param {Json} options
   * @param {AbortSignal} signal
   * @returns {Promise<{web: string, info: Json}>}
   */
  async importWeb(options, signal) {
    this.#setOptions(options);
    return (this.#importResponse ??= await this.#upload("/v1/webs/import?webs=text", options, signal));
  }

  /**
   * @param {Json} options
   * @param {AbortSignal} signal
   * @returns {Promise<string>} HTML.
   */
  async renderView(options, signal) {
    this.#setOptions(options);
    return (await this.#upload("/v1/view", options, signal)).html;
  }

  /** @param {Json} options */
  #setOptions(options) {
    const key = JSON.stringify(options);
    if (key === this.#optionsKey) return;
    this.#optionsKey = key;
    this.#importResponse = undefined;
    this.#useUnits = Boolean(options.force_units);
  }

  /**
   * Includes `options.units` only after the server has reported that the files state none.
   * @param {Json} options
   */
  async buildUpload(options) {
    if (this.files.reduce((sum, file) => sum + file.size, 0) > MAX_MEGABYTES * 2 ** 20) {
      throw new Error(
        `That is over the limit of ${MAX_MEGABYTES} MB. Save the curves to a file of their own.`,
      );
    }
    const contents = await Promise.all(this.files.map(async (file) => [file.name, await readBase64(file)]));
    return {
      files: Object.fromEntries(contents),
      options: {
        ...options,
        units: this.#useUnits ? options.units : undefined,
      },
    };
  }

  /**
   * Retries with the other table or with the units, if the error asks for them.
   * @param {string} route
   * @param {Json} options
   * @param {AbortSignal} signal
   * @returns {Promise<Json>}
   */
  async #upload(route, options, signal) {
    const body = await this.buildUpload(options);
    try {
      const response = await callApi("POST", route, { body, signal });
      this.#isIncomplete = false;
      return response;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.#isIncomplete = this.files.length === 1 && error.message.includes("--edges");
      if (this.#isIncomplete && this.#previousTables.length) {
        this.files = [...this.#previousTables, ...this.files];
        this.#isIncomplete = false;
      } else if (error.field === "options.units" && options.units && !body.options.units)
        this.#useUnits = true;
      else throw error;
      return this.#upload(route, options, signal);
    }
  }
}
