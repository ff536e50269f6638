import { formFindingQuestion } from "./form-finding.js";
import { impactQuestion } from "./impact.js";
import { improveQuestion } from "./improve.js";
import { loadQuestion } from "./load.js";
import { tearQuestion } from "./tear.js";
import { vibrationQuestion } from "./vibration.js";

export const QUESTIONS = [
  loadQuestion,
  impactQuestion,
  formFindingQuestion,
  vibrationQuestion,
  tearQuestion,
  improveQuestion,
];
