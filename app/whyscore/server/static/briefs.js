// The first screen of a run's findings: a few questions, each with a plain answer and a picture.
import { h, quiet } from "./parts.js";
import { linkWith } from "./router.js";

/** @import { Brief, Section, Share } from "api" */

/** @param {[string, Share[]]} bar */
function picture([title, shares]) {
  const parts = shares.map(({ share }, n) => {
    const part = h("span", { class: `part-${n}` });
    part.style.flex = String(share);
    return part;
  });
  const key = shares.map(({ name, text }, n) => [
    " ",
    h("span", {}, h("i", { class: `part-${n}` }), `${text} ${name}`),
  ]);
  return [
    h("div", { class: "bar", "aria-hidden": "true" }, parts),
    h("div", { class: "key" }, `${title}:`, key),
  ];
}

/**
 * @param {Brief} brief
 * @param {Section} section
 */
function answer({ verdict, sentence, bars = {} }, { kind, has_run }) {
  const more = has_run && h("a", { href: linkWith({ open: `finding-${kind}` }) }, "Details");
  return h(
    "div",
    { class: "answer" },
    h("p", {}, h("strong", { class: "verdict" }, `${verdict}.`), " ", sentence, " ", more),
    h("div", {}, Object.entries(bars).map(picture)),
  );
}

/**
 * @param {Section[]} sections
 * @param {(section: Section) => any} asking What stands in place of an answer not yet asked for.
 */
export function briefs(sections, asking) {
  /** @type {Map<string, any[]>} */
  const rows = new Map();
  for (const section of sections) {
    for (const [n, brief] of section.briefs.entries()) {
      const row = rows.get(brief.question) ?? [];
      rows.set(brief.question, row);
      if (brief.verdict) row.push(answer(brief, section));
      else if (section.has_run == null) row[0] ??= quiet("Working it out…");
      else row.push(n ? quiet("The test above answers this too.") : asking(section));
    }
  }
  return [...rows].map(([question, said]) =>
    h("div", { class: "brief" }, h("h3", {}, question), h("div", { class: "stack" }, said)),
  );
}
