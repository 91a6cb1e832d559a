// Saving a reply as a file. It is fetched first, so that a refusal shows on the page.
import { h } from "./parts.js";
import { request } from "./requests.js";

/**
 * @param {string} name The file's name.
 * @param {string} path
 * @param {object} [options] As for `request`.
 */
export async function download(name, path, options) {
  const href = URL.createObjectURL(await (await request(path, options)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
