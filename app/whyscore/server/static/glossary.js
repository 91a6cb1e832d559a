// What the method's words mean, for a reader who has no manual.
import { h } from "./parts.js";

const MEANINGS = {
  rule: "a claim, rewritten as a general if-then sentence",
  negation: "a rule with the same condition and the opposite outcome",
  judge: "the model that is asked whether a rule is true",
  belief: "the judge's probability that a sentence is true. From 0.5 it counts as believed",
  supported: "the judge believes the rule, and not its negation",
  rejected: "the judge believes the negation, and not the rule",
  contradictory: "the judge believes both the rule and its negation",
  neither: "the judge believes neither the rule nor its negation",
  hedged: "the rule has a word such as “may”, which makes it easier to believe",
  particular: "the rule names its own compound, so it is no general rule",
  sampled: "the belief is the share of several replies that said true",
  bound: "marked ~. The judge listed one answer only, so it is that sure or surer",
  rank: "the place of a rule in its explanation, where 1 is the most believed",
  premise: "what a claim states about its own item, checked by computing it",
  placebo: "a made-up rule or condition, which shows what a meaningless one would score",
};

/** @param {string} word */
export const define = (word) => `${word[0].toUpperCase()}${word.slice(1)}: ${MEANINGS[word]}.`;

/** @param {{classes: string[], noun: string, labels: string}} terms */
export function classWords({ classes: [positive, other], noun, labels }) {
  const both = "“Predicted” is the predictor's guess, and “label” is what is known.";
  if (labels === "ordinary") return `${positive} and ${other} are the two classes. ${both}`;
  const [yes, no] =
    noun === "compound"
      ? ["it can be made", "nobody is known to have made it"]
      : ["it is in the class", "it is not known to be"];
  return `${positive} is positive: ${yes}. ${other} is unlabelled: ${no}. ${both}`;
}

/** @param {{classes: string[], noun: string, labels: string}} terms */
export function glossary(terms) {
  const lines = [classWords(terms), ...Object.keys(MEANINGS).map(define)];
  const items = lines.map((line) => h("li", {}, line));
  return h("details", {}, h("summary", {}, "What the words mean"), h("ul", {}, items));
}
