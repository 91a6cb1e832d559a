// Starting a run. This is no <form>, so Enter in a box does nothing: only Start spends.

import { DryRun } from "./dry_run.js";
import { action, h } from "./parts.js";
import { isWithin } from "./preview.js";
import { api, runPath } from "./requests.js";
import { link } from "./router.js";
import { sources } from "./sources.js";
import { Upload } from "./upload.js";

/** @import { Limits, ServedStatus } from "api" */
/** @import { Source } from "./sources.js" */

/**
 * The files of the pilots that this tab started, by run. The server does not keep an upload.
 * @type {Map<string, Source>}
 */
const pilots = new Map();

/** @param {DryRun} dryRun */
async function start(dryRun) {
  const { upload, seen: before } = dryRun;
  // A click just after typing is kept, unless what it would now do is more than was shown.
  if (dryRun.isStale || !before) await dryRun.ask();
  const [{ seen, consents }, sent] = [dryRun, upload.source];
  if (!sent || !seen || dryRun.isStale) return;
  if (!before || !isWithin(seen, before))
    throw new Error("Check the new estimate, and press Start again.");
  consents.check();
  dryRun.reading.textContent = sent.single ? "Scoring…" : "Starting…";
  const asked = sent.single
    ? api("/score", { json: sent.single })
    : upload.send({ ...consents.fields(), yes: true, most_removed: seen.changes.removed });
  const started = await asked.catch(async (failure) => {
    await dryRun.ask(); // The run may have changed meanwhile.
    throw failure;
  });
  if (started.pilot) pilots.set(started.run, sent);
  const view = sent.single ? { tab: "explanations", item: started.item_id } : {};
  if (dryRun.content.isConnected) location.hash = link(runPath(started.run), view);
}

/** @param {ServedStatus} status */
function restNotice({ run, pilot }) {
  const files = pilot?.files.join(", ");
  return h(
    "p",
    { class: "card" },
    `To score the rest of “${run}”, you pay only for the other rows.`,
    !pilots.has(run) && ` Give ${files} again, since the server keeps only the pilot's rows.`,
  );
}

/**
 * @param {Limits} limits
 * @param {ServedStatus} [status] Of a pilot whose other rows are to be scored.
 */
export function starter(limits, status) {
  const upload = new Upload(limits);
  const dryRun = new DryRun(upload);
  const { content, estimate, consents, error, reading } = dryRun;
  const [title, names] = [h("h2"), h("p", { class: "quiet names", tabindex: 0 })];
  const onclick = action(error, () => start(dryRun));
  const card = h(
    "section",
    { class: "card starter", hidden: true },
    [title, names, error, content, upload.panel, estimate, consents.element],
    h(
      "div",
      { class: "row" },
      h("button", { class: "primary", onclick }, "Start scoring"),
      reading,
    ),
  );

  /** @param {Source | null} source */
  function give(source) {
    if (!(source?.single && upload.source?.single)) dryRun.clear();
    upload.source = source;
    upload.chosen = { ...status?.pilot?.column };
    upload.inputs.encoding.value = status?.pilot?.encoding ?? "";
    upload.panel.hidden = Boolean(source?.single);
    title.textContent = upload.title;
    names.textContent = source?.files.map((file) => file.name).join(", ") ?? "";
    names.hidden = (source?.files.length ?? 0) < 2;
    card.hidden = !source;
    dryRun.changed();
  }

  upload.panel.addEventListener("input", () => dryRun.changed());
  if (!status) return [sources(give), card];
  upload.inputs.name.value = status.run;
  if (status.max_cost != null) upload.inputs.max_cost.placeholder = String(status.max_cost);
  give(pilots.get(status.run) ?? null);
  return [restNotice(status), sources(give), card];
}
