// Verdicts on a safety factor. Only one that is enough for a person has the level "pass".
import { formatSafetyFactor } from "./format.js";

/** Equal to MOVING_LOAD_SAFETY_FACTOR in webcore/parameters/optimization.py. */
export const PERSON_SAFETY_FACTOR = 5;
export const ENGINEER_NOTE = "A structure that holds people needs an engineer's check.";

/** @type {Verdict} */
export const NOT_AS_DRAWN_VERDICT = {
  level: "fail",
  title: "Fails: it does not stand as drawn",
  detail:
    "It falls over or loses its prestress, so it has no safety factor. The metrics describe the structure that it becomes.",
};

/**
 * @param {number} factor At least 1.
 * @param {string} outcome What the web does, such as "It carries 1471 N".
 * @returns {Verdict}
 */
export function buildLowFactorVerdict(factor, outcome) {
  return {
    level: "warning",
    title: `Not safe for a person: safety factor ${formatSafetyFactor(factor)}`,
    detail: `${outcome}, but a person needs a safety factor of at least ${PERSON_SAFETY_FACTOR}.`,
  };
}
