import { home } from "./home.js";
import { action, errorBox, field, fill, h, request } from "./parts.js";
import { run } from "./run.js";
import { sql } from "./sql.js";

const main = document.querySelector("main");
let leaving = new AbortController();

function signIn() {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const error = errorBox();
  const submit = action(error, async () => {
    await request("/session", { method: "POST", headers: { Authorization: `Bearer ${token.value.trim()}` } });
    show();
  });
  return h("form", { class: "card", onsubmit: submit },
    h("h1", {}, "Sign in"),
    h("p", {}, "Whoever started this server has its token."),
    h("div", { class: "row fields" }, field("Token", token, { class: "grow" }), h("button", { class: "primary" }, "Sign in")),
    error);
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [, section, name] = location.hash.split("/");
  document.getElementById("nav-runs").ariaCurrent = section === "sql" ? null : "page";
  document.getElementById("nav-sql").ariaCurrent = section === "sql" ? "page" : null;
  let screen;
  try {
    await request("/session", { method: "POST" });
    screen = await (section === "sql" ? sql() : section === "runs" ? run(decodeURIComponent(name), signal) : home(signal));
  } catch (error) {
    screen = error.status === 401 ? signIn() : h("div", { class: "card" }, fill(errorBox(), error.message), h("a", { href: "#/" }, "All runs"));
  }
  if (!signal.aborted) fill(main, screen).focus();
}

addEventListener("hashchange", show);
show();
