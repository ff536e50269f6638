import { describeConditions, formatQuantity, formatSafetyFactor, listMetrics } from "../format.js";
import {
  buildLowFactorVerdict,
  ENGINEER_NOTE,
  NOT_AS_DRAWN_VERDICT,
  PERSON_SAFETY_FACTOR,
} from "../verdicts.js";

/**
 * The loads of one case, which act together.
 * @param {string} path The path of the `Simulation` model.
 * @returns {Field[]}
 */
export function listLoadFields(path) {
  return [
    {
      path: `${path}.cases.0.moving.force`,
      label: "Load anywhere",
      initial: "150kg",
      placeholder: "None",
    },
    {
      path: `${path}.cases.0.areas.0.pressure`,
      label: "Area load",
      placeholder: "Such as 0.5kN/m2",
    },
  ];
}

/**
 * @param {string} path The path of the `Simulation` model.
 * @returns {Field[]}
 */
export function listMoreLoadFields(path) {
  return [
    { path: `${path}.cases.0.points.0.force`, label: "Point load" },
    {
      path: `${path}.cases.0.points.0.at`,
      label: "Point load's position",
      placeholder: "Such as 3m 3m 0",
    },
    { path: `${path}.joint_efficiency` },
    { path: `${path}.self_weight` },
  ];
}

/**
 * @param {Json} summary
 * @returns {Verdict}
 */
export function buildLoadVerdict({ verdict, safety_factor: factor, cases: [loadCase] }) {
  if (verdict === "not_as_drawn") return NOT_AS_DRAWN_VERDICT;
  if (verdict === "unstable") {
    return {
      level: "fail",
      title: "Fails: unstable",
      detail: "Its struts buckle or tip over, so it has no safety factor.",
    };
  }
  // The applied load is a difference of two forces, so it has round-off.
  const hasLoad = loadCase.applied_load > 1e-6 * loadCase.load;
  const load = hasLoad ? formatQuantity(loadCase.applied_load, "N") : "its own weight";
  if (verdict !== "within_capacity") {
    const detail = `The safety factor is ${formatSafetyFactor(factor)}. Sag and forces are as if nothing broke.`;
    return { level: "fail", title: `Fails: overloaded by ${load}`, detail };
  }
  if (factor === null)
    return {
      level: "neutral",
      title: "No thread is in tension",
      detail: "Give a load.",
    };
  if (factor < PERSON_SAFETY_FACTOR) return buildLowFactorVerdict(factor, `It carries ${load} at rest`);
  const title = `Holds ${load}: safety factor ${formatSafetyFactor(factor)}`;
  if (!loadCase.governing_position) {
    return {
      level: "neutral",
      title,
      detail: "This says nothing about a person. For that, give a “Load anywhere”.",
    };
  }
  const detail = `That is with the load at rest in its worst position. A person needs at least ${PERSON_SAFETY_FACTOR}, and a fall loads a net far more.`;
  return { level: "pass", title, detail: `${detail} ${ENGINEER_NOTE}` };
}

/** @type {Question} */
export const loadQuestion = {
  title: "Hold a load",
  modes: [
    {
      route: "/v1/simulate/report",
      body: { options: { test: "load" } },
      fields: listLoadFields("options"),
      moreFields: [
        ...listMoreLoadFields("options"),
        { path: "options.push_to_failure" },
        { path: "options.accuracy" },
      ],
      buttonLabel: "Run the load test",
      buildAnswer: ({ summary, files }) => ({
        verdict: buildLoadVerdict(summary),
        metrics: listMetrics(summary, [
          "sag",
          "greatest_tension",
          "greatest_compression",
          "greatest_reaction",
          "first_break_load",
          "first_break_energy",
          "mass",
        ]),
        conditions: describeConditions(summary, `load test, joint efficiency ${summary.joint_efficiency}`),
        notes: summary.notes,
        files,
        section: "Deformed shape",
      }),
    },
  ],
};
