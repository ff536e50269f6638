// Shows reports in a sandboxed frame: they have inline scripts, and contain user text.
import { createElement, getElement } from "./dom.js";

/** @type {HTMLIFrameElement | undefined} */
let currentFrame;

/**
 * @param {string} html
 * @param {string} section The start of the heading to show first.
 */
export function showReport(html, section = "") {
  const frame = (currentFrame = createElement("iframe", {
    src: "/page/frame",
    title: "The web in 3D",
  }));
  frame.addEventListener("load", () => frame.contentWindow?.postMessage({ html, section }, "*"), {
    once: true,
  });
  getElement("viewer").replaceChildren(frame);
}

export function clearViewer() {
  getElement("viewer").replaceChildren();
}

/** @param {(files: File[]) => void} listener Receives the files that are dropped on the frame. */
export function addViewerDropListener(listener) {
  addEventListener("message", ({ source, data }) => {
    if (source === currentFrame?.contentWindow && Array.isArray(data.files)) listener(data.files);
  });
}
