// The server's messages name command-line flags and request fields. These functions name the form's labels instead.

/** @typedef {import("./form.js").FormField} FormField */

/** @type {FormField[]} */
let formFields = [];

/** @param {FormField[]} fields The fields on the page. */
export function setFormFields(fields) {
  formFields = fields;
}

/** @param {string} path A dotted path, which may extend a field's or omit its start. */
function findField(path) {
  return (
    formFields.find((field) => `${path}.`.startsWith(`${field.path}.`)) ??
    formFields.find((field) => field.path.endsWith(`.${path.replace(/^options\./, "")}`))
  );
}

/** @param {string} message */
export function translateMessage(message) {
  /** @type {(text: string, name: string) => string} */
  const quoteLabel = (text, name) => {
    const field = findField(name.replaceAll("-", "_"));
    return field ? `“${field.label}”` : text;
  };
  return message
    .replace(
      /(For nodes, give|Give) [^.]*--edges[^.]*\./,
      "A nodes table needs its edges table: drop both, in any order.",
    )
    .replace(/, such as --units mm| with `webcore \w+`/, "")
    .replace(/^(options(?:\.\w+)*): /, (_, path) => (findField(path) ? `${quoteLabel("", path)}: ` : ""))
    .replace(/: Field required$/, " needs a value.")
    .replaceAll(/(?<=\s)--([a-z-]+)/g, quoteLabel)
    .replaceAll(/(?<=\s)([a-z]+(?:_[a-z]+)+)(?=[.,]?(?:\s|$))/g, quoteLabel);
}

/**
 * Marks the field that an error names, and clears the other marks.
 * @param {{message: string, field?: string}} [error]
 */
export function markInvalidField(error) {
  for (const { control } of formFields) control.removeAttribute("aria-invalid");
  const path = error?.field || error?.message.match(/ --([a-z-]+)/)?.[1].replaceAll("-", "_");
  const control = path && findField(path)?.control;
  if (!control) return;
  control.ariaInvalid = "true";
  control.closest("details")?.toggleAttribute("open", true);
}
