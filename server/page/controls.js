// The form control for a JSON schema, and the conversion of its text. The server parses numbers and units.
import { createElement } from "./dom.js";
import { resolveSchema } from "./schema.js";

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

// Separates "8mm 10mm", "8 mm, 10 mm" and "8mm,10mm", but not "2,5 mm".
const QUANTITY_SEPARATOR = /\s*;\s*|\s*,\s+|(?<=\p{L}),|\s+(?=[-+.\d])/u;
const NAME_SEPARATOR = /\s*,\s*/;

/**
 * The schemas of a tuple's items, or the one schema of a list's.
 * @param {Json} schema
 * @returns {Json[]}
 */
const getItemSchemas = (schema) => (schema.prefixItems ?? [schema.items]).map(resolveSchema);

/** @param {Json} schema */
const isTable = (schema) => schema.type === "array" && getItemSchemas(schema)[0].type === "array";

/**
 * Nested models have no control.
 * @param {Json} schema
 * @returns {boolean}
 */
export function hasControl(schema) {
  return schema.type === "array" ? getItemSchemas(schema).every(hasControl) : schema.type !== "object";
}

/**
 * @param {Json} schema
 * @param {Field} field
 * @returns {Control}
 */
export function createControl(
  schema,
  { choices = schema.enum ?? (schema.const && [schema.const]), placeholder },
) {
  if (schema.type === "boolean")
    return createElement("input", {
      type: "checkbox",
      defaultChecked: schema.default,
    });
  const defaultText = placeholder ?? String(schema.default ?? "");
  if (choices) {
    const otherChoices = choices.filter((choice) => choice !== schema.default);
    const options = otherChoices.map((choice) => new Option(choice));
    return createElement("select", {}, new Option(defaultText || "Default", ""), ...options);
  }
  if (isTable(schema))
    return createElement("textarea", {
      rows: 2,
      placeholder: "One a line, values separated by commas",
    });
  return createElement("input", { placeholder: defaultText });
}

/**
 * @param {Json} schema
 * @param {string} text
 * @returns {Json}
 */
export function parseText(schema, text) {
  if (schema.type === "boolean") return text === "true";
  if (schema.type !== "array") return text;
  const [itemSchema] = getItemSchemas(schema);
  const separator = isTable(schema)
    ? /\s*\n\s*/
    : itemSchema.type === "string"
      ? NAME_SEPARATOR
      : QUANTITY_SEPARATOR;
  const items = text.split(separator).filter(Boolean);
  if (schema.prefixItems && items.length !== schema.prefixItems.length) {
    throw new RangeError(`'${text}' must have ${schema.prefixItems.length} values, not ${items.length}.`);
  }
  return items.map((item) => parseText(itemSchema, item));
}
