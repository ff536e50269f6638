// The chosen question's form, and the request that answers it.
import { markAnswerStale, showAnswer } from "./answer.js";
import { callApi } from "./api.js";
import { buildSearchAnswer } from "./designs.js";
import { createElement, getElement, setText } from "./dom.js";
import { SchemaForm } from "./form.js";
import { setFormFields } from "./messages.js";
import { QUESTIONS } from "./questions/index.js";
import { importWeb, listImportNotes, readForm } from "./reading.js";
import { findSchema } from "./schema.js";
import { runTask, showError, waitForJob } from "./task.js";

const MAX_NAME_LENGTH = 300;

const modeSelector = /** @type {HTMLSelectElement} */ (getElement("mode"));
const questionForm = new SchemaForm(getElement("question-fields"));
let question = QUESTIONS[0];
let inputRevision = 0;

const getMode = () => question.modes[modeSelector.selectedIndex];

export function renderMode() {
  showError();
  questionForm.render(getMode());
  setFormFields([...readForm.fields, ...questionForm.fields]);
  setText("run", getMode().buttonLabel);
}

/** @param {Question} selection */
function selectQuestion(selection) {
  question = selection;
  modeSelector.replaceChildren(...question.modes.map(({ label }) => new Option(label)));
  setText("mode-label", question.modeLabel);
  getElement("mode-field").hidden = question.modes.length === 1;
  renderMode();
}

export function renderQuestions() {
  const labels = QUESTIONS.map((option) => {
    const onchange = () => selectQuestion(option);
    const radio = createElement("input", {
      type: "radio",
      name: "question",
      checked: option === question,
      onchange,
    });
    return createElement("label", {}, radio, option.title);
  });
  getElement("questions").replaceChildren(...labels);
  selectQuestion(question);
}

export function invalidateAnswer() {
  inputRevision++;
  if (getElement("answer").querySelector("#conditions")) markAnswerStale();
}

/**
 * @param {string} stage
 * @param {(signal: AbortSignal) => Promise<Answer>} fetchAnswer
 */
async function presentAnswer(stage, fetchAnswer) {
  const revision = inputRevision;
  const scrollToOutput = () => {
    const output = getElement("output");
    const { top } = output.getBoundingClientRect();
    if (top < 0 || top > innerHeight / 2) output.scrollIntoView();
  };
  invalidateAnswer();
  const task = runTask(stage, async (signal) => {
    const answer = await fetchAnswer(signal);
    signal.throwIfAborted();
    showAnswer(answer);
    if (inputRevision !== revision + 1) markAnswerStale();
  });
  scrollToOutput();
  await task;
}

export function answerQuestion() {
  const mode = getMode();
  const isJob = mode.route.startsWith("/v1/jobs/");
  const description = [
    mode.label ?? question.title,
    ...questionForm.describeValues(),
    ...readForm.describeValues(),
  ];
  presentAnswer("Working", async (signal) => {
    const request = questionForm.buildBody(mode.body);
    const { web, info, name, buildUpload, renderView } = await importWeb(signal);
    if (findSchema(mode.route, ["name"])) {
      request.name = (isJob ? `${name}: ${description.join(", ")}` : name)
        .slice(0, MAX_NAME_LENGTH)
        .toWellFormed();
    }
    // Form finding reads the files itself, since a web has no layers.
    const input = findSchema(mode.route, ["sketch"]) ? { sketch: await buildUpload() } : { web };
    const response = await callApi("POST", mode.route, {
      body: { ...request, ...input },
      signal,
    });
    const answer = await mode.buildAnswer(isJob ? await waitForJob(response.id, signal) : response);
    if (!answer.report && !answer.files) answer.report = await renderView();
    const repeatNotes =
      isJob && response.state === "done"
        ? ["This search has run before, so this is its result. For another, change the seed or the time."]
        : [];
    return {
      ...answer,
      notes: [...new Set([...repeatNotes, ...(answer.notes ?? []), ...listImportNotes(info)])],
    };
  });
}

/** @param {string} jobId */
export function showSearch(jobId) {
  presentAnswer("Loading", async (signal) => buildSearchAnswer(await waitForJob(jobId, signal)));
}
