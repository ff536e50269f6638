/**
 * The same format as `webcore.units.format_number`, so that the page and its reports agree.
 * @param {number} value
 */
export function formatNumber(value) {
  const rounded = Number(value.toPrecision(4));
  if (rounded && (Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 1e7)) {
    return rounded.toExponential().replace(/(?<=e.)\d$/, "0$&");
  }
  return rounded.toLocaleString("en", {
    maximumSignificantDigits: 4,
    useGrouping: "min2",
  });
}

/**
 * @param {number} value
 * @param {string} unit "1" if dimensionless.
 */
export function formatQuantity(value, unit) {
  if (unit === "N" && Math.abs(value) >= 9999.5) return `${formatNumber(value / 1e3)} kN`;
  return unit === "1" ? formatNumber(value) : `${formatNumber(value)} ${unit}`;
}

/**
 * Rounds down, so that a factor under a limit is never shown as that limit.
 * @param {number} factor
 */
export function formatSafetyFactor(factor) {
  return factor.toLocaleString("en", {
    maximumSignificantDigits: 3,
    roundingMode: "floor",
  });
}

/** @param {string} name A field's name, such as `max_sag`. */
export const formatLabel = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

/**
 * @param {number[]} range A minimum and a maximum, which may be equal.
 * @param {string} unit
 */
export const formatRange = (range, unit) => `${[...new Set(range.map(formatNumber))].join(" to ")} ${unit}`;

/**
 * @param {Json} summary A result with `units`.
 * @param {string[]} names Those that are null in `summary` are omitted.
 * @returns {Metric[]}
 */
export function listMetrics(summary, names) {
  return names
    .filter((name) => typeof summary[name] === "number")
    .map((name) => {
      const interval = summary.intervals?.[name];
      const note = interval && `90 %: ${interval.map(formatNumber).join(" to ")}`;
      return [formatLabel(name), formatQuantity(summary[name], summary.units[name] ?? "1"), note];
    });
}

/**
 * @param {Json} summary A result that states the web's material, diameter and anchors.
 * @param {string} test
 */
export function describeConditions(summary, test) {
  const source = summary.source === "model" ? "Predicted by a model" : "Simulated";
  const diameter = formatRange(
    summary.diameter.map((/** @type {number} */ size) => size * 1e3),
    "mm",
  );
  return `${source}: ${test}, ${summary.material}, diameter ${diameter}, ${summary.anchors} anchors (${summary.anchor_rule}).`;
}
