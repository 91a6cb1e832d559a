// Correcting a rule's condition, and testing a rule of one's own, from an explanation's screen.
import { action, choice, errorBox, field, fill, folded, h } from "./parts.js";
import { api } from "./requests.js";
import { post } from "./work.js";

/** @typedef {import("./run.js").Run} Run */

/** @param {any} found A row of rule_evidence or claim_evidence, with its words. */
export const verdictOf = (found) => [
  found.principle && `${found.principle}: `,
  h("strong", {}, found.verdict_words),
  found.detail && ` (${found.detail})`,
];

/**
 * @param {Run} run
 * @param {string | null} known The rule of a claim. Without it, the user types one.
 * @param {any} [found] What it is mapped to now.
 * @param {() => void} [changed]
 */
export function ruleForm(run, known, found, changed) {
  const [error, status, result] = [
    errorBox(),
    h("p", { role: "status" }),
    h("p", { role: "status" }),
  ];
  const text = h("input", { required: true, placeholder: "If …, then it is harder to make." });
  const sql = found?.condition && (found.holds ? found.condition : `NOT (${found.condition})`);
  const condition = h("textarea", { rows: 2, spellcheck: "false", required: Boolean(known) }, sql);
  const direction = choice(null, { easier: "easier", harder: "harder" });
  direction.value = found?.direction ?? "easier";

  /** @param {FormData} body */
  async function send(body) {
    const before = run.status.studied_at;
    await api(`${run.path}/findings`, { method: "POST", body });
    await run.until((now) => now.studied_at !== before);
    if (run.status.study_error) throw new Error(run.status.study_error);
    const query = new URLSearchParams({ text: known ?? text.value });
    fill(result, verdictOf(await api(`${run.path}/rule?${query}`)));
    result.scrollIntoView({ block: "nearest" });
    changed?.();
  }
  function submit() {
    const [body, rule] = [new FormData(), known ?? text.value];
    const row = JSON.stringify({ rule, condition: condition.value, direction: direction.value });
    if (!known) body.set("rule", rule);
    if (condition.value.trim()) body.set("map", new File([row], "condition.jsonl"));
    fill(result);
    return post(send, body, status, error);
  }
  const form = h(
    "form",
    { class: "stack", onsubmit: action(error, submit) },
    !known && field("Your rule", text),
    field(
      known ? "Condition, in SQL" : "Its condition in SQL, or leave that to the model",
      condition,
    ),
    h(
      "div",
      { class: "row fields" },
      field("With it, the outcome is", direction),
      h("button", {}, "Test it"),
    ),
    [status, error, result],
  );
  return folded(known ? "Correct the condition" : "Test a rule of your own", form);
}
