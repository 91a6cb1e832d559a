// What the server saw in an upload: its first rows, its first explanation, and what it will cost.

import { between, count, dollars, duration, whole } from "./numbers.js";
import { figures, h, table } from "./parts.js";

/** @import { FirstExplanation, Preview } from "api" */

const ROLES = [
  "explanation",
  "formula",
  "description",
  "prediction",
  "prediction_score",
  "label",
  "id",
  "cif",
  "model",
];

/**
 * The first rows, under a menu for each column's role.
 * @param {{file: string, headers: string[], rows: string[][]}} first
 * @param {Record<string, string>} roles The header that has each role.
 * @param {(header: string, from: string, to: string) => void} choose An empty role is none.
 */
export function firstRows(first, roles, choose) {
  const head = first.headers.map((header, n) => {
    const role = ROLES.find((each) => roles[each] === header) ?? "";
    const options = ["", ...ROLES].map((value) =>
      h("option", { value, selected: value === role }, value.replace("_", " ") || "not used"),
    );
    const menu = h("select", { id: `role-${n}`, "aria-label": `Role of ${header}` }, options);
    menu.addEventListener("change", () => choose(header, role, menu.value));
    return h("th", { scope: "col" }, h("div", {}, header), menu);
  });
  return [
    h("h3", {}, `The first rows of ${first.file}`),
    h("div", { class: "first-rows" }, table(head, first.rows)),
  ];
}

/** @param {FirstExplanation | null} first The first explanation, as it will be split. */
export function firstExplanation(first) {
  if (!first) {
    return h(
      "p",
      {},
      "There are no explanations here, so a model will write them, and those will be scored.",
    );
  }
  const { formula, claims, left_out, problem } = first;
  const whose = formula ? `The explanation of ${formula}` : "The first explanation";
  if (!claims.length)
    return h(
      "p",
      { class: "note" },
      `${whose} cannot be scored. ${problem ?? "It has no claims."}`,
    );
  return [
    h("h3", {}, `${whose} will be split into ${count(claims.length, "claim")}`),
    h(
      "ol",
      { class: "split" },
      claims.map(({ keyword, text, loose }) =>
        h(
          "li",
          {},
          keyword && h("strong", {}, `${keyword}: `),
          text,
          loose && h("span", { class: "quiet" }, " (if the judge finds that it gives a reason)"),
        ),
      ),
    ),
    left_out.length > 0 &&
      h(
        "details",
        {},
        h("summary", {}, "What is left out, and not scored"),
        left_out.map(({ text }) => h("p", {}, text)),
      ),
  ];
}

/** @param {Preview} seen A dry run's answer. */
export function estimateOf(seen) {
  const { items, calls, cached_calls, cost_usd, hours, warnings } = seen.estimate;
  const isPastCeiling = seen.max_cost != null && (cost_usd?.high ?? 0) > seen.max_cost;
  const { added, edited, removed } = seen.changes;
  const changes = `gains ${count(added, "row")}, has ${whole(edited)} replaced and scored again, and loses ${whole(removed)}`;
  return [
    [...warnings, ...seen.page_notes].map((note) => h("p", { class: "note" }, note)),
    seen.exists && h("p", { class: "note" }, `The run “${seen.run}” exists. It ${changes}.`),
    isPastCeiling &&
      h(
        "p",
        { class: "note" },
        `It may stop unfinished, at its ceiling of ${dollars(seen.max_cost)}.`,
      ),
    figures({
      "Items to score": whole(items),
      "New calls": between(calls, whole),
      "Already paid for": whole(cached_calls),
      Cost: between(cost_usd, dollars),
      Time: between(hours, (x) => duration(x * 3600)),
    }),
    h(
      "p",
      { class: "quiet" },
      `${seen.model} writes the rules, and ${seen.judge_model} judges them.`,
    ),
  ];
}

/**
 * Whether `now` spends, replaces or removes no more than `before`, which the user saw.
 * @param {Preview} now
 * @param {Preview} before
 */
export const isWithin = (now, before) =>
  now.estimate.items <= before.estimate.items &&
  now.estimate.calls.high <= before.estimate.calls.high &&
  now.changes.edited <= before.changes.edited &&
  now.changes.removed <= before.changes.removed &&
  (!now.exists || now.run === before.run);
