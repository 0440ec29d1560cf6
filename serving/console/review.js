import { json, request } from "./api.js";
import { card, count, el, empty, fill, fixed, pill, problem, quiet, save, when } from "./dom.js";
import { player } from "./player.js";

const WHY = { uncertain: "Close to the threshold", disagreement: "The shadow disagreed", random: "A random sample" };
const GLANCE = 300; // milliseconds that a case is in view before it can be labelled

export async function review(_status, signal) {
  let { keeping, cases, dropped } = await json("api/review");
  const heading = el("h1", "Review");
  if (!cases.length && !keeping) {
    return [heading, empty("No footage is kept", "Uploads are deleted once they are scored. To keep uncertain cases, disagreements and a random sample, set this in params.yaml and restart the service.", "serving: {keep_footage: true}")];
  }
  const body = el("div.stack"), news = el("div", { role: "status" });
  let place = Math.max(0, cases.findIndex((one) => !one.label));
  let showing = new AbortController();
  let busy = false, seenSince = Infinity, lastLabelled = null;
  const reviewer = el("input", { id: "reviewer", type: "text", maxlength: 80, value: localStorage.getItem("reviewer") ?? "",
    onchange: () => localStorage.setItem("reviewer", reviewer.value.trim()) });
  signal.addEventListener("abort", () => showing.abort());

  // One at a time, and never for the second half of a double click.
  const act = (work) => async (event) => {
    if (busy || event?.detail > 1) return;
    busy = true;
    fill(news);
    try {
      await work();
    } catch (error) {
      if (error.conflict) cases[place] = (await json("api/review")).cases.find(({ id }) => id === cases[place].id) ?? cases[place];
      fill(news, problem(error.message));
    } finally {
      busy = false;
      draw();
    }
  };
  const move = (step) => {
    place = Math.max(0, Math.min(cases.length - 1, place + step));
    lastLabelled = null;
  };
  async function put(value) {
    const body = JSON.stringify({ label: value, replaces: cases[place].label, by: reviewer.value.trim() });
    cases[place] = await json(`api/review/${cases[place].id}`, { method: "PUT", headers: { "content-type": "application/json" }, body });
  }
  const label = (value) => (event) => performance.now() - seenSince > GLANCE && act(async () => {
    await put(value);
    const labelled = place;
    move(1);
    lastLabelled = labelled;
  })(event);
  // Just after a label, that label. The page has moved on to the next case by then.
  const unlabel = act(async () => {
    move((lastLabelled ?? place) - place);
    await put(null);
  });
  const discard = act(async () => {
    if (!confirm(`Delete the kept copy of ${cases[place].file}?`)) return;
    await request(`api/review/${cases[place].id}`, { method: "DELETE" });
    cases.splice(place, 1);
    move(0);
  });
  const exportAll = act(async () => {
    const moved = await json("api/exports", { method: "POST" });
    ({ cases } = await json("api/review"));
    move(-place);
    fill(news, el("p.done.name", `Exported ${moved.real} real and ${moved.fake} fake. The next scheduled run takes them in, or run `,
      el("code", `reelgate data add reviewed '${moved.folder.replaceAll("'", "'\\''")}'`)));
  });
  const download = act(async () => save(await (await request("api/review.csv")).blob(), "review.csv"));
  const keys = {
    r: ["Real", label("real")], f: ["Fake", label("fake")], u: ["Unlabel", unlabel], d: ["Discard", discard],
    k: ["Previous", act(() => move(-1))], j: ["Next", act(() => move(1))],
  };

  function draw() {
    showing.abort();
    seenSince = Infinity;
    if (!cases.length) return fill(body, empty("Nothing to review", "Uncertain cases, the shadow's disagreements and a random sample will appear here."));
    const { signal: shown } = (showing = new AbortController());
    const one = cases[place], labelled = cases.filter((other) => other.label).length;
    const stage = el("div.stage", quiet("Loading…"));
    const preview = () => json(`api/review/${one.id}/preview`, { signal: shown });
    const onShown = () => shown.aborted || (seenSince = performance.now());
    const last = one.labels?.at(-1);
    request(`api/review/${one.id}/footage`, { signal: shown }).then((response) => response.blob()).then(
      (blob) => stage.replaceWith(player(blob, shown, { autoplay: true, preview, onShown }).node),
      (error) => fill(stage, problem(error.message)));
    const focused = document.activeElement.id;
    const button = (key) => el(`button.${keys[key][0].toLowerCase()}`, { id: `key-${key}`, onclick: keys[key][1], "aria-keyshortcuts": key }, keys[key][0], el("kbd", key.toUpperCase()));
    fill(body, el("div.split", stage, el("div.stack",
      el("section.card",
        el("div.spread", el("h2", `Case ${place + 1} of ${cases.length}`), pill(one.label ?? "no label", one.label ?? "plain")),
        el("p.name", one.file), quiet(one.why.map((why) => WHY[why]).join(". "), " · ", when(one.time)),
        last && quiet(`${last.label ? "Labelled" : "Unlabelled"} by ${last.by || "someone without a name"} · `, when(last.time)),
        el("div.actions.large", ["r", "f"].map(button)), el("div.actions", ["k", "j", "u", "d"].map(button)),
        // Folded, so that the model does not lead the person who labels.
        el("details", el("summary", "What the models said"),
          [one, one.shadow].map((said) => said && el("p", `${said.model}: ${said.verdict}, ${fixed(said.score)}`)))),
      card(`${count(labelled, "case")} labelled`, el("progress", { max: cases.length, value: labelled }),
        el("div.actions",
          el("button.primary", { id: "export", onclick: exportAll, disabled: !labelled }, "Export as a dataset"),
          el("button", { id: "download", onclick: download }, "Download the list"))))));
    document.getElementById(focused)?.focus();
  }

  addEventListener("keydown", (event) => {
    const plain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.target === reviewer);
    if (plain && cases.length) keys[event.key.toLowerCase()]?.[1]();
  }, { signal });
  draw();
  const full = dropped > 0 && problem(`The review is full, so ${count(dropped, "upload")} could not be kept. Export or discard some cases, or raise serving.max_kept_gb.`);
  return [el("div.spread", heading, el("label.quiet.reviewer", "Your name", reviewer)), full, news, body];
}
