// Connects the page's events.
import { getElement, setText } from "./dom.js";
import { createExampleFile } from "./example.js";
import { JobList } from "./jobs.js";
import { openFiles, previewWeb, resetReadOptions } from "./reading.js";
import { pollStatus, shutDownServer } from "./status.js";
import { addViewerDropListener } from "./viewer.js";
import { answerQuestion, invalidateAnswer, renderMode, renderQuestions, showSearch } from "./workbench.js";

const fileInput = /** @type {HTMLInputElement} */ (getElement("files"));
fileInput.onchange = () => {
  openFiles([...(fileInput.files ?? [])]);
  // Otherwise choosing the same file again, after editing it, would fire no event.
  fileInput.value = "";
};
for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
  addEventListener(type, (event) => {
    event.preventDefault();
    getElement("drop-zone").classList.toggle("active", type === "dragover");
    if (type === "drop") openFiles([...(event.dataTransfer?.files ?? [])]);
  });
}
addViewerDropListener(openFiles);
getElement("example").onclick = () => {
  resetReadOptions();
  openFiles([createExampleFile()]);
};

addEventListener("submit", (event) => event.preventDefault());
getElement("inputs").oninput = invalidateAnswer;
getElement("read-options").onchange = previewWeb;
getElement("mode").onchange = renderMode;
getElement("question").onsubmit = answerQuestion;
getElement("shutdown").onclick = shutDownServer;

setText("hops", `${location.origin}/hops/predict, /hops/simulate and /hops/generate`);
renderQuestions();
pollStatus(new JobList(showSearch));
