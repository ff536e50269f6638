import { describeConditions, formatQuantity } from "../format.js";

const SHOWN_FREQUENCY_COUNT = 5;

/** @type {Question} */
export const vibrationQuestion = {
  title: "Vibrate",
  modes: [
    {
      route: "/v1/modes",
      body: { report: true },
      fields: [{ path: "options.count", label: "Modes" }, { path: "options.self_weight" }],
      buttonLabel: "Find the modes",
      buildAnswer: ({ summary, files }) => ({
        metrics: Array.from(summary.frequencies.slice(0, SHOWN_FREQUENCY_COUNT), (frequency, index) => [
          `Mode ${index + 1}`,
          formatQuantity(Number(frequency), "Hz"),
        ]),
        conditions: describeConditions(summary, "natural frequencies"),
        notes: summary.notes,
        files,
      }),
    },
  ],
};
