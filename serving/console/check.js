// Hand in files, follow them, and list the recent checks. A check's address is #check/ID.
import { json, request } from "./api.js";
import { card, el, fill, fixed, pill, problem, quiet, table, when } from "./dom.js";
import { playable } from "./player.js";
import { result } from "./result.js";

// What only this tab has: the user's own files, and the pictures that the service gives out once.
const files = new Map(), results = new Map();
const sending = []; // files that the service has not taken yet, or has refused
let uploads = Promise.resolve();

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const unfinished = (job) => job.status === "waiting" || job.status === "running";
const remove = (id) => request(`jobs/${id}`, { method: "DELETE" });

async function handIn(item, alone, limit) {
  if (item.file.size > limit * 2 ** 20) throw new Error(`${item.file.name} is over the limit of ${limit} MiB. Cut it into parts.`);
  const body = new FormData();
  body.append("file", item.file);
  const address = `jobs?explain=true&preview=${!(await playable(item.file))}`;
  for (;;) {
    try {
      const { id } = await json(address, { method: "POST", body, signal: item.stop.signal });
      files.set(id, item.file);
      if (alone && (location.hash || "#check").startsWith("#check")) location.hash = `check/${id}`;
      return;
    } catch (error) {
      if (!error.busy) throw error;
      await pause(2000);
    }
  }
}

// Everyone who asks meanwhile shares one request, since only the first answer has the pictures.
function fetched(id) {
  if (!results.has(id)) {
    const asked = json(`jobs/${id}`);
    results.set(id, asked);
    asked.then((job) => unfinished(job) && results.delete(id), () => results.delete(id));
  }
  return results.get(id);
}

export async function check(status, signal, id) {
  const shown = el("div.stack"), list = el("div.stack");
  const input = el("input", { type: "file", id: "file", multiple: true, onchange: () => send([...input.files]) });
  const drop = el(`label.drop.${id ? "small" : ""}`, { for: "file" }, input,
    el("strong", "Drop videos or pictures here"), el("span.quiet", "or press to choose them"));
  let listed, settled = !id;

  function send(chosen) {
    input.value = "";
    for (const file of chosen) {
      const item = { file, stop: new AbortController() };
      sending.push(item);
      uploads = uploads.then(() => handIn(item, chosen.length === 1, status.max_upload_mb)).then(
        () => forget(item), (error) => (item.error = error.message));
    }
    drawList().catch(() => {});
  }

  function forget(item) {
    item.stop.abort();
    if (sending.includes(item)) sending.splice(sending.indexOf(item), 1);
  }

  async function drawList() {
    const jobs = await json("jobs");
    for (const job of jobs) if (files.has(job.id) && !unfinished(job)) await fetched(job.id);
    const state = JSON.stringify([jobs, sending.map((item) => [item.file.name, item.error])]);
    if (state === listed) return;
    listed = state;
    const button = (words, name, work) => el("button", { onclick: work, "aria-label": `${words} ${name}` }, words);
    const rows = [
      ...sending.toReversed().map((item) => [el("span.name", item.file.name), item.error ? problem(item.error) : pill("sending", "plain"), "",
        button(item.error ? "Dismiss" : "Cancel", item.file.name, () => forget(item))]),
      ...jobs.map((job) => [el("a.name", { href: `#check/${job.id}` }, job.file), outcome(job), when(job.time),
        button(unfinished(job) ? "Cancel" : "Delete", job.file, () => discard(job.id))]),
    ];
    fill(list, rows.length > 0 && el("div.checks", card("Recent checks", table("Recent checks", ["File", "Verdict", "Handed in", ""], rows))));
  }

  async function discard(which) {
    await remove(which).catch(() => {}); // already gone, after a double click
    results.delete(which);
    files.delete(which);
    if (which === id) location.hash = "check";
    else await drawList();
  }

  async function drawResult() {
    const job = await fetched(id);
    settled = !unfinished(job);
    if (settled) return fill(shown, job.result.error ? problem(job.result.error) : result(job, files.get(id), signal, () => discard(id)));
    if (!shown.querySelector("progress")) {
      fill(shown, el("section.card", { role: "status" }, el("p.name", `Checking ${job.file}…`), el("progress"),
        quiet("You can leave this page. The result will be at this address."), el("button", { onclick: () => discard(id) }, "Cancel")));
    }
    if (job.progress) shown.querySelector("progress").value = job.progress;
  }

  async function follow() {
    while (!signal.aborted) {
      if (!settled) await drawResult().catch((error) => { settled = error.missing; fill(shown, problem(error.message)); });
      await drawList().catch(() => {}); // the bar at the top says when the service is down
      await pause(settled && !sending.length ? 1500 : 300);
    }
  }

  for (const kind of ["dragover", "dragleave", "drop"]) {
    addEventListener(kind, (event) => {
      event.preventDefault();
      drop.classList.toggle("over", kind === "dragover");
      if (kind === "drop") send([...event.dataTransfer.files]);
    }, { signal });
  }
  follow();
  return [el("h1", "Check a video"), drop, shown, list];
}

function outcome({ status, progress, result: found }) {
  if (status === "failed") return pill("unreadable", "abstain");
  if (!found) return pill(status === "running" && progress ? `${Math.round(100 * progress)}%` : status, "plain");
  return pill(found.score == null ? found.verdict : `${found.verdict} ${fixed(found.score)}`, found.verdict);
}
