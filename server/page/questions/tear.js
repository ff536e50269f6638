import { describeConditions, listMetrics } from "../format.js";

/**
 * @param {Json} summary A simulation's or a prediction's.
 * @returns {Answer}
 */
function describeStrainTest(summary) {
  return {
    metrics: listMetrics(summary, ["strength", "toughness", "ductility", "peak_force", "mass"]),
    conditions: describeConditions(summary, `${summary.test} test, mean of the tested axes`),
    notes: summary.notes,
  };
}

/** @type {Question} */
export const tearQuestion = {
  title: "Tear",
  modeLabel: "Method",
  modes: [
    {
      label: "Simulate, and watch it tear",
      route: "/v1/simulate/report",
      body: { animation: true },
      fields: [{ path: "options.test", choices: ["grip", "shear"] }, { path: "options.accuracy" }],
      buttonLabel: "Simulate",
      buildAnswer: ({ summary, files }) => ({
        ...describeStrainTest(summary),
        files,
        section: "Tearing",
      }),
    },
    {
      label: "Predict with a model",
      route: "/v1/predict",
      fields: [],
      buttonLabel: "Predict",
      buildAnswer: describeStrainTest,
    },
  ],
};
