import { json } from "./api.js";
import { card, el, figure, fill, fixed, quiet, table } from "./dom.js";

const chosen = []; // kept while the page is drawn again

export function comparison(versions, production) {
  if (versions.length < 2) return null;
  const latest = versions.at(-1);
  const usual = [production && production !== latest ? production : versions.at(-2), latest];
  const result = el("div");
  const selects = ["First version", "Second version"].map((label, place) =>
    el("select", { "aria-label": label, onchange: ({ target }) => { chosen[place] = target.value; draw(); } },
      versions.map((name) => el("option", { selected: name === (chosen[place] ?? usual[place]) }, name))));

  async function draw() {
    const names = selects.map((select) => select.value);
    const content = await Promise.all(names.map((name) => json(`api/models/${name}`))).then(sideBySide, (error) => quiet(error.message));
    if (names.every((name, place) => name === selects[place].value)) fill(result, content);
  }
  draw();
  return card("Compare", el("div.actions", selects), result);
}

function sideBySide(pair) {
  const row = (name, cell) => [name, ...pair.map(cell)];
  const rate = (name) => ({ rates }) => figure(rates[name]?.value, rates[name]?.interval);
  const settings = [...new Set(pair.flatMap((one) => Object.keys(one.settings)))]
    .filter((name) => pair[0].settings[name] !== pair[1].settings[name]);
  return [
    table("Comparison", ["", ...pair.map((one) => one.model)], [
      row("Detector", (one) => one.detector),
      row("Data version", (one) => one.data),
      row("Threshold", (one) => fixed(one.threshold, 3)),
      row("Recall", rate("recall")),
      row("False positives", rate("false_positive_rate")),
      row("AUC", ({ test }) => figure(test.auc, test.auc_interval)),
      row("Test videos", ({ test }) => String(test.videos)),
      ...settings.map((name) => row(name, (one) => el("span.name", String(one.settings[name] ?? "–")))),
    ]),
    quiet(settings.length ? "Only the settings that differ are shown. " : "Their settings are the same. ",
      "Each has the figures of its own test; ", el("code", `reelgate compare ${pair[0].model} ${pair[1].model}`), " scores both on the same videos."),
  ];
}
