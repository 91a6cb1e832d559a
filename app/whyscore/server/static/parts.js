// Pieces that every screen uses. Text only ever becomes a text node, never markup.
import { probability, whole } from "./numbers.js";

/**
 * An element. An attribute whose name starts with `on` is a listener.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} attributes
 * @param {...any} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

/**
 * Replace the children. They may be nested in arrays, and null and false are skipped.
 * @template {Element} Parent
 * @param {Parent} element
 * @param {...any} children
 */
export function fill(element, ...children) {
  element.replaceChildren(
    ...children.flat(Infinity).filter((child) => child != null && child !== false),
  );
  return element;
}

export const errorBox = () => h("p", { class: "error", role: "alert" });

/** Put an error in its box, and bring that into view. */
export function show(box, message) {
  box.textContent = message;
  if (message) box.scrollIntoView({ block: "nearest" });
}

export const folded = (title, content, attributes = {}) =>
  content && h("details", attributes, h("summary", {}, title), content);
export const quiet = (...text) => h("p", { class: "quiet" }, text);

// An event handler that shows its failure, and cannot be set off twice at once.
export function action(box, work) {
  let busy = false;
  /** @param {any} [event] */
  return async (event) => {
    event?.preventDefault();
    if (busy) return;
    const control = event?.submitter ?? event?.target.closest("button");
    const focused = control === document.activeElement;
    busy = true;
    box.textContent = "";
    if (control) control.disabled = true;
    try {
      await work(event);
    } catch (error) {
      show(box, error.message);
    } finally {
      busy = false;
      if (control) control.disabled = false;
      if (focused && document.activeElement === document.body) control.focus();
    }
  };
}

export const badge = (word) => word && h("span", { class: `badge ${word}` }, word);
export const field = (name, control, attributes = {}) => h("label", attributes, name, control);
export const choice = (name, options) =>
  h(
    "select",
    { name },
    Object.entries(options).map(([value, text]) => h("option", { value }, text)),
  );

/**
 * A probability with its bar.
 * @param {number | null} p
 * @param {boolean | number | null} [isBound] Whether the judge listed only one of its two answers.
 */
export function belief(p, isBound) {
  if (p == null) return "–";
  const title = isBound ? "The judge listed one answer only, so this is a bound" : null;
  return h(
    "span",
    { class: "belief", title },
    h("progress", { value: p, max: 1, "aria-hidden": "true" }),
    isBound ? "~" : "",
    probability(p),
  );
}

/** Named values, side by side. */
export const figures = (pairs) =>
  h(
    "dl",
    { class: "figures" },
    Object.entries(pairs).map(([name, value]) =>
      h("div", {}, h("dt", {}, name), h("dd", {}, value)),
    ),
  );

export function table(columns, rows) {
  const head = columns.map((column) =>
    column instanceof Node ? column : h("th", { scope: "col" }, column),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      {},
      row.map((cell) => h("td", {}, cell ?? "–")),
    ),
  );
  return h(
    "div",
    // The keyboard must be able to scroll it.
    { class: "scroll", tabindex: 0 },
    h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)),
  );
}

/**
 * @param {number} offset
 * @param {number} size The rows of a full page.
 * @param {{total: number, next_offset: number | null}} page
 * @param {(offset: number | null) => void} go
 */
export function pager(offset, size, page, go) {
  const last = Math.min(offset + size, page.total);
  const span = offset < last && `${whole(offset + 1)} to ${whole(last)} of ${whole(page.total)}`;
  return h(
    "div",
    { class: "row" },
    h("span", { class: "quiet grow" }, span),
    h(
      "button",
      { id: "previous", disabled: !offset, onclick: () => go(Math.max(offset - size, 0)) },
      "Previous",
    ),
    h(
      "button",
      { id: "next", disabled: page.next_offset == null, onclick: () => go(page.next_offset) },
      "Next",
    ),
  );
}

// Redraw without losing the keyboard's place.
export function redraw(element, ...children) {
  const id = element.contains(document.activeElement) && document.activeElement?.id;
  fill(element, ...children);
  if (id) document.getElementById(id)?.focus();
}
