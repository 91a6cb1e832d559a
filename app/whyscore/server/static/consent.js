// A box to tick for each thing that the server wants agreed to before it starts a run.

import { count } from "./numbers.js";
import { fill, h } from "./parts.js";

/** @import { Preview } from "api" */

/** @param {() => void} changed Called when a tick changes what would be scored. */
export function consentBoxes(changed) {
  const element = h("div", { class: "stack" });
  /** @type {Map<string, {text: string, isNeeded: boolean, box: HTMLInputElement}>} */
  let boxes = new Map();
  const mayWrite = () => Boolean(boxes.get("write_explanations")?.box.checked);

  /** @param {Preview} seen A dry run's answer. */
  function draw({ questions, blanks }) {
    /** @type {[string, string, boolean][]} */
    const asked = questions.map((each) => [each.setting, each.summary, true]);
    if (blanks) {
      const text = `Let a model write the ${count(blanks, "blank explanation")}.`;
      asked.unshift(["write_explanations", text, false]);
    }
    // Once it is ticked the server no longer asks, and the user must be able to take it back.
    const before = boxes;
    boxes = new Map([...before].filter(([name]) => name === "write_explanations" && mayWrite()));
    for (const [name, text, isNeeded] of asked) {
      const box = h("input", { type: "checkbox" });
      if (name === "write_explanations") box.addEventListener("change", changed);
      const old = before.get(name);
      boxes.set(name, old && old.text === text ? old : { text, isNeeded, box });
    }
    const labels = [...boxes.values()].map(({ text, isNeeded, box }) =>
      h("label", { class: "agree" }, box, isNeeded ? `${text} I agree.` : text),
    );
    fill(element, labels);
  }

  return {
    element,
    draw,
    clear() {
      boxes.clear();
      fill(element);
    },
    fields: () => (mayWrite() ? { write_explanations: true } : {}),
    check() {
      if ([...boxes.values()].some(({ isNeeded, box }) => isNeeded && !box.checked))
        throw new Error("To go ahead, tick the box above. Or change the columns or “Run name”.");
    },
  };
}
