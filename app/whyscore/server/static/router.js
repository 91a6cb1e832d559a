// The address bar holds what is on screen, so a link, Back, Forward and reload all work.
// In `#/runs/NAME?tab=explanations&q=TiO2`, the path names the screen and the parameters
// name the view. A screen is built once, and watches the parameters.

/** @typedef {Record<string, string>} Params */
/** @typedef {Record<string, string | number | null | undefined>} Changes */

const moves = new EventTarget();
const moved = () => moves.dispatchEvent(new Event("move"));
addEventListener("hashchange", moved);

/** The screen's path, such as `/runs/my%20run`. */
export const path = () => location.hash.slice(1).split("?")[0] || "/";

/** @returns {Params} */
export function params() {
  const start = location.hash.indexOf("?");
  const query = start < 0 ? "" : location.hash.slice(start);
  return Object.fromEntries(new URLSearchParams(query));
}

/**
 * The `href` of a view. Empty values are left out.
 * @param {string} screen
 * @param {Changes} values
 */
export function link(screen, values = {}) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    if (value != null && value !== "") query.set(name, String(value));
  }
  return query.size ? `#${screen}?${query}` : `#${screen}`;
}

/**
 * The `href` of this view with some parameters changed.
 * @param {Changes} changes
 */
export const linkWith = (changes) => link(path(), { ...params(), ...changes });

/**
 * Go to this view with some parameters changed.
 * With `replace`, Back skips the view that is left, which suits typing.
 * @param {Changes} changes
 * @returns {boolean} Whether that is another view.
 */
export function go(changes, { replace = false } = {}) {
  const href = linkWith(changes);
  if (href === linkWith({})) return false;
  history[replace ? "replaceState" : "pushState"](null, "", href);
  moved();
  return true;
}

/**
 * Call `draw` now, and whenever one of the named parameters changes, until `signal` aborts.
 * @template T
 * @param {string[]} names
 * @param {AbortSignal} signal
 * @param {(params: Params) => T} draw
 */
export function watch(names, signal, draw) {
  const values = () => JSON.stringify(names.map((name) => params()[name]));
  let drawn = values();
  onMove(signal, () => {
    if (values() === drawn) return;
    drawn = values();
    draw(params());
  });
  return draw(params());
}

/**
 * @param {AbortSignal | undefined} signal
 * @param {() => void} listener
 */
export function onMove(signal, listener) {
  moves.addEventListener("move", listener, { signal });
}
