// Forms that are generated from a route's request schema.
import { ApiError } from "./api.js";
import { createControl, hasControl, parseText } from "./controls.js";
import { createElement } from "./dom.js";
import { formatLabel } from "./format.js";
import { findSchema } from "./schema.js";

/** @typedef {{path: string, label: string, schema: Json, control: import("./controls.js").Control}} FormField */

export class SchemaForm {
  /** @type {FormField[]} */
  fields = [];
  /** @type {Map<string, string>} The texts that the user entered, by label. They outlast `render`. */
  #texts = new Map();
  #container;

  /** @param {HTMLElement} container */
  constructor(container) {
    this.#container = container;
  }

  /** @param {Pick<Mode, "route" | "fields" | "moreFields">} mode */
  render({ route, fields, moreFields = [] }) {
    this.fields = [];
    const createGroup = (/** @type {Field[]} */ group, /** @type {boolean} */ showHelp) =>
      createElement(
        "div",
        { className: "fields" },
        ...group.flatMap((field) => this.#addField(route, field, showHelp)),
      );
    this.#container.replaceChildren(createGroup(fields, false));
    if (moreFields.length) {
      const summary = createElement("summary", {}, "More options");
      this.#container.append(createElement("details", {}, summary, createGroup(moreFields, true)));
    }
  }

  /** @param {Json} fixedBody */
  buildBody(fixedBody = {}) {
    const body = structuredClone(fixedBody);
    for (const [{ path, schema }, text] of this.#listEntries()) {
      try {
        setPath(body, path.split("."), parseText(schema, text));
      } catch (error) {
        throw error instanceof RangeError
          ? new ApiError({ message: `${path}: ${error.message}`, field: path })
          : error;
      }
    }
    return body;
  }

  /** The values that differ from their defaults, such as "time 90s". */
  describeValues() {
    return this.#listEntries().map(([{ label }, text]) => `${label.toLowerCase()} ${text}`);
  }

  /** @returns {[FormField, string][]} */
  #listEntries() {
    return this.fields.flatMap((field) => {
      const text = getText(field.control);
      return text && text !== String(field.schema.default) ? [[field, text]] : [];
    });
  }

  /**
   * @param {string} route
   * @param {Field} field
   * @param {boolean} showHelp Otherwise the help text is a tooltip.
   * @returns {HTMLElement[]}
   */
  #addField(route, field, showHelp) {
    const { path } = field;
    const keys = path.split(".");
    if (keys.at(-1) === "*") {
      const names = Object.keys(findSchema(route, keys.slice(0, -1)).properties);
      return names.flatMap((name) => this.#addField(route, { path: path.replace("*", name) }, showHelp));
    }
    const schema = findSchema(route, keys);
    if (!schema) throw new Error(`The request of ${route} has no field ${path}.`);
    if (!hasControl(schema) || this.fields.some((other) => other.path === path)) return [];

    const label = field.label ?? formatLabel(keys[keys.length - 1]);
    const control = createControl(schema, field);
    control.name = path;
    const text = this.#texts.get(label) ?? field.initial;
    if (text !== undefined) setText(control, text);
    control.addEventListener("input", () => this.#texts.set(label, getText(control)));
    this.fields.push({ path, label, schema, control });
    const help = schema.description ?? "";
    return showHelp
      ? [createElement("label", {}, label, control, createElement("small", {}, help))]
      : [createElement("label", { title: help }, label, control)];
  }
}

/** @param {FormField["control"]} control */
function getText(control) {
  return "checked" in control && control.type === "checkbox" ? String(control.checked) : control.value.trim();
}

/**
 * @param {FormField["control"]} control
 * @param {string} text
 */
function setText(control, text) {
  if ("checked" in control && control.type === "checkbox") control.checked = text === "true";
  else control.value = text;
}

/**
 * @param {Json} target
 * @param {string[]} keys A numeric key is an array index.
 * @param {Json} value
 */
function setPath(target, [key, ...remainingKeys], value) {
  if (!remainingKeys.length) target[key] = value;
  else setPath((target[key] ??= /^\d+$/.test(remainingKeys[0]) ? [] : {}), remainingKeys, value);
}
