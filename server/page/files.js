import { createElement } from "./dom.js";

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
export function readBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(file.size ? String(reader.result).replace(/^.*,/, "") : "");
    reader.onerror = () =>
      reject(new Error(`${file.name} cannot be read. If it is a directory, drop its files.`));
    reader.readAsDataURL(file);
  });
}

/** @param {string} base64 */
export function decodeBase64(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

/**
 * The caller revokes the link's object URL.
 * @param {string} name
 * @param {string} base64
 */
export function createDownloadLink(name, base64) {
  // The media type keeps a report from opening with the page's origin.
  const blob = new Blob([decodeBase64(base64)], {
    type: "application/octet-stream",
  });
  return createElement("a", { href: URL.createObjectURL(blob), download: name }, name);
}
