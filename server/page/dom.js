/** @param {string} id */
export function getElement(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`No element has the id ${id}.`);
  return element;
}

/**
 * String children become text nodes, so user text is never parsed as HTML.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[NoInfer<Tag>]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * @param {string} label
 * @param {() => unknown} onclick
 */
export function createButton(label, onclick, className = "") {
  return createElement("button", { type: "button", onclick, className }, label);
}

/**
 * Hides the element if `text` is empty.
 * @param {string} id
 */
export function setText(id, text = "") {
  const element = getElement(id);
  // Rewriting a live region makes screen readers repeat it.
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

/**
 * @param {HTMLProgressElement} bar
 * @param {Partial<Job["progress"]>} progress Indeterminate without a `total`.
 */
export function setProgress(bar, { done = 0, total = 0 }) {
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
}
