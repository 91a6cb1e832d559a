// Builds the screen that the address names.
import { home } from "./home.js";
import { action, errorBox, field, fill, h } from "./parts.js";
import { api, request } from "./requests.js";
import { onMove, path } from "./router.js";
import { runScreen } from "./run.js";
import { sql } from "./sql.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const signOut = /** @type {HTMLElement} */ (document.getElementById("sign-out"));
let hasFailed = false;
let leaving = new AbortController();
let shown = "";

function signIn() {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const error = errorBox();
  const submit = action(error, async () => {
    const headers = { Authorization: `Bearer ${token.value.trim()}` };
    await request("/session", { method: "POST", headers });
    show();
  });
  const button = h("button", { class: "primary" }, "Sign in");
  return h(
    "form",
    { class: "card", onsubmit: submit },
    h("h1", {}, "Sign in"),
    h("p", {}, "Whoever started this server has its token."),
    h("div", { class: "row fields" }, field("Token", token, { class: "grow" }), button),
    error,
  );
}

/** @param {any} error */
function refused(error) {
  hasFailed = true;
  signOut.hidden ||= error.status === 401;
  if (error.status === 401) return signIn();
  return h(
    "div",
    { class: "card" },
    h("h1", {}, "This cannot be shown"),
    fill(errorBox(), error.message),
    h("a", { href: "#/" }, "All runs"),
  );
}

/** @param {AbortSignal} signal */
async function build(signal) {
  const [, section, encoded = ""] = shown.split("/");
  for (const anchor of document.querySelectorAll("header nav a")) {
    const isHere = (anchor.id === "nav-sql") === (section === "sql");
    anchor.ariaCurrent = isHere ? "page" : null;
  }
  const name = decodeURIComponent(encoded);
  document.title = `${name || (section === "sql" ? "SQL" : "Runs")} · whyscore`;
  await request("/session", { method: "POST" });
  const limits = await api("/limits");
  signOut.hidden = !limits.has_token;
  if (section === "sql") return sql(signal);
  return section === "runs" && name ? runScreen(name, signal) : home(limits, signal);
}

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  [shown, hasFailed] = [path(), false];
  const screen = await build(signal).catch(refused);
  if (!signal.aborted) fill(main, screen).focus();
}

onMove(undefined, () => path() !== shown && show());
addEventListener("signedout", show);
addEventListener("answering", () => hasFailed && !main.querySelector("form") && show());
signOut.addEventListener("click", () => request("/session", { method: "DELETE" }).finally(show));
show();
