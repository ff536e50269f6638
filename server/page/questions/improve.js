import { buildSearchAnswer } from "../designs.js";
import { listLoadFields, listMoreLoadFields } from "./load.js";

/**
 * @param {string} label
 * @param {"load" | "stretch"} test
 * @param {string[]} objectives
 * @returns {Mode}
 */
function createGoal(label, test, objectives) {
  const loadFields = [
    ...listLoadFields("options.simulation"),
    {
      path: "options.constraints.min_safety_factor",
      placeholder: "5 for a load anywhere",
    },
    { path: "options.constraints.max_sag", placeholder: "None" },
  ];
  return {
    label,
    route: "/v1/jobs/optimize",
    body: { options: { objectives, simulation: { test } } },
    fields: [
      ...(test === "load" ? loadFields : []),
      {
        path: "options.constraints.stock",
        label: "Stock sizes",
        placeholder: "Such as 8mm 10mm",
      },
      { path: "options.time", initial: "1min" },
    ],
    moreFields: [
      ...(test === "load" ? listMoreLoadFields("options.simulation") : []),
      ...["seed", "designs", "retests", "evaluations", "edits", "constraints.*"].map((key) => ({
        path: `options.${key}`,
      })),
    ],
    buttonLabel: "Search",
    buildAnswer: buildSearchAnswer,
  };
}

/** @type {Question} */
export const improveQuestion = {
  title: "Improve",
  modeLabel: "Goal",
  modes: [
    createGoal("Lightest that holds the load", "load", ["mass"]),
    createGoal("Least sag for its mass", "load", ["mass", "sag"]),
    createGoal("Highest breaking load for its mass", "load", ["mass", "breaking_load"]),
    createGoal("Stronger and tougher in tearing", "stretch", ["strength", "toughness"]),
  ],
};
