// The three ways to give something to score: files, one explanation, or a list of formulas.
import { field, h } from "./parts.js";

/**
 * @typedef {object} Source
 * @property {File[]} files
 * @property {{explanation: string, formula: string | null}} [single] One pasted explanation.
 */

/**
 * A pasted list with one formula on each line, as a file with a header.
 * @param {string} text
 */
function formulasFile(text) {
  const lines = text
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .filter(Boolean);
  if (lines[0]?.toLowerCase() === "formula") lines.shift();
  const cells = lines.map((line) => `"${line.replaceAll('"', '""')}"`);
  return new File([["formula", ...cells].join("\n")], "formulas.csv");
}

/** @param {(source: Source) => void} give */
function dropZone(give) {
  const picker = h("input", { type: "file", multiple: true, "aria-label": "Files to score" });
  picker.addEventListener("change", () => {
    const files = [...(picker.files ?? [])];
    picker.value = ""; // so that the same file can be dropped again once it is mended
    if (files.length) give({ files });
  });
  const over = (state) => () => drop.classList.toggle("over", state);
  const drop = h(
    "label",
    { class: "drop", ondragover: over(true), ondragleave: over(false), ondrop: over(false) },
    h("strong", {}, "Drop files here, or choose them"),
    "CSV, Excel, JSON or Parquet with explanations, descriptions or formulas, or structures as CIF, POSCAR or extended XYZ. ",
    "Nothing is spent until you press Start.",
    picker,
  );
  return drop;
}

/**
 * @param {string} title
 * @param {HTMLElement[]} fields
 * @param {() => void} changed
 */
const pasteBox = (title, fields, changed) =>
  h(
    "details",
    { class: "paste", name: "paste" },
    h("summary", {}, title),
    h("div", { class: "stack", oninput: changed }, fields),
  );

/** @param {(source: Source | null) => void} give Called with null when the text is cleared. */
export function sources(give) {
  const [formula, explanation] = [h("input"), h("textarea", { rows: 7 })];
  const pastedOne = () => {
    const single = { explanation: explanation.value, formula: formula.value.trim() || null };
    const files = [new File([JSON.stringify(single)], "pasted.jsonl")];
    give(single.explanation.trim() ? { files, single } : null);
  };
  const list = h("textarea", { rows: 7 });
  const pastedFormulas = () =>
    give(list.value.trim() ? { files: [formulasFile(list.value)] } : null);
  return [
    dropZone(give),
    pasteBox(
      "Paste one explanation",
      [field("Formula (optional)", formula), field("Explanation", explanation)],
      pastedOne,
    ),
    pasteBox("Paste formulas", [field("Formulas, one on each line", list)], pastedFormulas),
  ];
}
