import { json, request } from "./api.js";
import { card, count, el, empty, fill, fixed, pill, problem, quiet, when } from "./dom.js";
import { player } from "./player.js";

const WHY = { uncertain: "Close to the threshold", disagreement: "The shadow disagreed", random: "A random sample" };

export async function review(_status, signal) {
  let { keeping, cases } = await json("api/review");
  const heading = el("h1", "Review");
  if (!cases.length && !keeping) {
    return [heading, empty("No footage is kept", "Uploads are deleted once they are scored. To keep uncertain cases, disagreements and a random sample, set this in params.yaml and restart the service.", "serving: {keep_footage: true}")];
  }
  const body = el("div.stack"), news = el("div", { role: "status" });
  let place = Math.max(0, cases.findIndex((one) => !one.label));
  let showing = new AbortController();
  let queue = Promise.resolve();
  signal.addEventListener("abort", () => showing.abort());

  // In turn, so that quick key presses each meet the case that they were meant for.
  const act = (work) => () => {
    queue = queue.then(async () => {
      fill(news);
      await work();
      draw();
    }).catch((error) => fill(news, problem(error.message)));
  };
  const move = (step) => (place = Math.max(0, Math.min(cases.length - 1, place + step)));
  const label = (value) => act(async () => {
    const options = { method: "PUT", headers: { "content-type": "application/json" }, body: JSON.stringify({ label: value }) };
    cases[place] = await json(`api/review/${cases[place].id}`, options);
    if (value) move(1);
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
    place = 0;
    fill(news, el("p.done.name", `Exported ${moved.real} real and ${moved.fake} fake. The next scheduled run takes them in, or run `,
      el("code", `reelgate data add reviewed '${moved.folder.replaceAll("'", "'\\''")}'`)));
  });
  const download = act(async () => {
    const href = URL.createObjectURL(await (await request("api/review.csv")).blob());
    el("a", { href, download: "review.csv" }).click();
  });
  const keys = {
    r: ["Real", label("real")], f: ["Fake", label("fake")], u: ["Unlabel", label(null)], d: ["Discard", discard],
    k: ["Previous", act(() => move(-1))], j: ["Next", act(() => move(1))],
  };

  function draw() {
    showing.abort();
    if (!cases.length) return fill(body, empty("Nothing to review", "Uncertain cases, the shadow's disagreements and a random sample will appear here."));
    const { signal: shown } = (showing = new AbortController());
    const one = cases[place], labelled = cases.filter((other) => other.label).length;
    const stage = el("div.stage", quiet("Loading…"));
    request(`api/review/${one.id}/footage`, { signal: shown }).then((response) => response.blob()).then(
      (blob) => stage.replaceWith(player(blob, shown, { autoplay: true }).node),
      (error) => fill(stage, problem(error.message)));
    const focused = document.activeElement.id;
    const button = (key) => el(`button.${keys[key][0].toLowerCase()}`, { id: `key-${key}`, onclick: keys[key][1], "aria-keyshortcuts": key }, keys[key][0], el("kbd", key.toUpperCase()));
    fill(body, el("div.split", stage, el("div.stack",
      el("section.card",
        el("div.spread", el("h2", `Case ${place + 1} of ${cases.length}`), pill(one.label ?? "no label", one.label ?? "plain")),
        el("p.name", one.file), quiet(one.why.map((why) => WHY[why]).join(". "), " · ", when(one.time)),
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
    const plain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
    if (plain && cases.length) keys[event.key.toLowerCase()]?.[1]();
  }, { signal });
  draw();
  return [heading, news, body];
}
