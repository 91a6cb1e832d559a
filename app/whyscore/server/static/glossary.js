// What the method's words mean, for a reader who has no manual.
import { h } from "./parts.js";

/** @type {Record<string, string>} */
const MEANINGS = await (await fetch("/glossary.json")).json();

/** @param {string} word */
export const define = (word) => `${word[0].toUpperCase()}${word.slice(1)}: ${MEANINGS[word]}.`;

/** @param {import("./run.js").Run} run */
export function glossary(run) {
  const lines = [run.status.classes_mean, ...Object.keys(MEANINGS).map(define)];
  const items = lines.map((line) => h("li", {}, line));
  return h("details", {}, h("summary", {}, "What the words mean"), h("ul", {}, items));
}
