import {
  describeConditions,
  formatNumber,
  formatQuantity,
  formatSafetyFactor,
  listMetrics,
} from "../format.js";
import {
  buildLowFactorVerdict,
  ENGINEER_NOTE,
  NOT_AS_DRAWN_VERDICT,
  PERSON_SAFETY_FACTOR,
} from "../verdicts.js";

const GRAVITY = 9.80665;

/** @type {Record<string, string>} */
const FAILURE_TEXTS = {
  broke_through: "threads break, and it gets through",
  slipped_through: "it slips through the mesh",
  fell_off: "it falls off the web",
};

/**
 * @param {Json} summary
 * @returns {Verdict}
 */
export function buildImpactVerdict(summary) {
  const { outcome, safety_factor: factor, broken_thread_count: brokenCount, drops } = summary;
  if (outcome === "not_as_drawn") return NOT_AS_DRAWN_VERDICT;
  if (outcome !== "caught")
    return {
      level: "fail",
      title: `Not caught: ${FAILURE_TEXTS[outcome] ?? outcome}`,
    };
  const stop = `It stops ${formatQuantity(summary.impactor_mass, "kg")} at ${formatNumber(summary.peak_deceleration / GRAVITY)} g`;
  if (brokenCount || factor < 1)
    return {
      level: "fail",
      title: "Fails: threads break",
      detail: `${stop}, but is damaged.`,
    };
  if (factor < PERSON_SAFETY_FACTOR) return buildLowFactorVerdict(factor, stop);
  const scope =
    drops.length > 1 ? `in the worst of ${drops.length} positions` : "in the one position that was tried";
  return {
    level: drops.length > 1 ? "pass" : "neutral",
    title: `Caught: safety factor ${formatSafetyFactor(factor)}`,
    detail: `${stop}, ${scope}. This judges the web, not the risk of injury. ${ENGINEER_NOTE}`,
  };
}

/** @type {Question} */
export const impactQuestion = {
  title: "Catch a fall",
  modes: [
    {
      route: "/v1/impact/report",
      body: { options: {} },
      fields: [
        { path: "options.mass", initial: "100kg" },
        { path: "options.drop_height", initial: "1m" },
        { path: "options.impactor_diameter", placeholder: "0.5m" },
        {
          path: "options.at",
          label: "Position",
          placeholder: "The worst, or 2m 2m 0",
        },
      ],
      moreFields: [{ path: "options.*" }],
      buttonLabel: "Drop it",
      buildAnswer: ({ summary, files }) => ({
        verdict: buildImpactVerdict(summary),
        metrics: listMetrics(summary, [
          "clearance",
          "peak_force",
          "peak_tension",
          "peak_reaction",
          "broken_thread_count",
        ]),
        conditions: describeConditions(summary, `impact, joint efficiency ${summary.joint_efficiency}`),
        notes: summary.notes,
        files,
      }),
    },
  ],
};
