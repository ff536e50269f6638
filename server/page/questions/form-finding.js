import { createButton, createElement } from "../dom.js";
import { describeConditions, listMetrics } from "../format.js";
import { openWeb } from "../reading.js";

/** @type {Question} */
export const formFindingQuestion = {
  title: "Find the form",
  modes: [
    {
      route: "/v1/form-find/files",
      body: { report: true },
      fields: [
        { path: "options.prestress", placeholder: "As drawn, or 2kN" },
        {
          path: "options.force_density",
          label: "Or force density",
          placeholder: "Such as 5kN/m",
        },
      ],
      moreFields: ["layer_prestress", "layer_force_density", "self_weight"].map((key) => ({
        path: `options.${key}`,
      })),
      buttonLabel: "Find the form",
      buildAnswer: ({ summary, web, files }) => ({
        metrics: listMetrics(summary, [
          "min_tension",
          "max_tension",
          "max_compression",
          "max_movement",
          "mass",
        ]),
        conditions: describeConditions(summary, "form finding"),
        notes: summary.notes,
        content: [
          createElement(
            "p",
            {},
            createButton("Open this form, to test it", () => openWeb("form", JSON.stringify(web))),
          ),
        ],
        files,
      }),
    },
  ],
};
