import { json } from "./api.js";
import { comparison } from "./compare.js";
import { card, count, el, empty, figure, fill, fixed, pill, problem, quiet, table, when } from "./dom.js";

const TONES = { promote: "pass", rollback: "insufficient", regression: "fail", failure: "fail", drift: "insufficient", takedown: "fail", loss: "fail" };
const STANDINGS = { pass: "pass", fail: "fail", withdrawn: "fail", lost: "fail" };
const opened = new Map(); // the versions that were unfolded or folded by hand, kept while the page is drawn again

export async function models(status) {
  const found = await json("api/models");
  const heading = [el("h1", "Models"), [...status.problems, ...found.warnings.map(({ message }) => message)].map(problem)];
  if (!found.models.length) return [heading, empty("No model yet", "Train one in the workspace.", "reelgate retrain")];
  const stuck = found.production !== status.model; // the release has not reached this service
  const tone = (event) => (event.forced || (stuck && event.time === found.release.time && event.event === found.release.event) ? "fail" : TONES[event.event] ?? "plain");
  const latest = found.models.at(-1);
  return [
    heading,
    card(`The latest version, ${latest.model}`, summary(latest, stuck && latest.model === found.production)),
    live(found, status),
    card("Versions", found.models.toReversed().map((model) => version(model, found, status, model === latest))),
    comparison(found.models.map(({ model }) => model), found.production),
    card("Models against datasets", evaluations(found.evaluations)),
    card("History", el("ol.history", found.history.toReversed().map((event) =>
      el("li", when(event.time), el("span", pill(event.forced ? "override" : event.event, tone(event))),
        el("span.name", event.words, el("small.quiet", ` · ${event.by}`)))))),
  ];
}

function summary({ model, standing, summary: [advice, ...findings], gate }, stuck) {
  const mistakes = gate?.brief?.mistakes ?? [];
  const gallery = el("div.faces");
  const draw = (faces) => fill(gallery, mistakes.map(({ id, name, label, method, score }) =>
    el("figure", faces[id] && el("img", { src: faces[id], alt: `The face in ${name}` }),
      el("figcaption.name", el("strong", `${method || label}, scored ${fixed(score)}`), el("br"), name))));
  if (mistakes.length) json(`api/models/${model}/faces`).then(draw, () => draw({}));
  return [
    el(`p.advice.${stuck ? "fail" : STANDINGS[standing] ?? "insufficient"}`, stuck && "This service has not loaded it. ", advice),
    findings.length > 0 && el("p.name", findings.join(" ")),
    mistakes.length > 0 && [el("h3", "The videos that it gets most wrong"), gallery],
  ];
}

function live({ models: all, release }, { model: serving, shadow }) {
  const model = all.find((one) => one.model === serving);
  if (!model) return empty("Nothing is live", "Promote a model, and this service takes it up.", "reelgate promote latest");
  const tile = (name, value, note) => el("div.card.tile", quiet(name), el("p.score", value), el("p.quiet.name", note));
  const compared = shadow && shadow.agreed + shadow.disagreed;
  return el("div.tiles",
    tile("Live", serving, [model.detector, release?.model === serving && [", since ", when(release.time)]]),
    tile("Test AUC", figure(model.test.auc, model.test.auc_interval), `on ${count(model.test.videos, "video")}, 95% interval`),
    shadow ? tile("In shadow", shadow.model, `disagrees on ${shadow.disagreed} of ${count(compared, "file")}`)
      : tile("In shadow", "None", "reelgate shadow MODEL tries a candidate"));
}

function version(model, { production, shadow }, status, latest) {
  const [told, swept] = [el("div"), el("div")];
  const stuck = model.model === production && production !== status.model;
  const ontoggle = async ({ target }) => {
    if (!target.open) return;
    if (!latest) fill(told, summary(model, stuck));
    fill(swept, await json(`api/models/${model.model}/sweep`).then(sweep, (error) => quiet(error.message)));
  };
  const onclick = ({ currentTarget }) => opened.set(model.model, !currentTarget.parentNode.open);
  const { gate, standing } = model;
  return el("details", { open: opened.get(model.model) ?? latest, ontoggle },
    el("summary", { onclick }, el("strong", model.model), el("span", model.detector), el("span", "AUC ", figure(model.test.auc, model.test.auc_interval)),
      standing === "withdrawn" ? pill(standing, "fail") : standing && pill(`gate: ${standing}`, stuck ? "plain" : standing),
      model.model === status.model && pill("live", "live"), stuck && pill("promoted, not loaded", "fail"),
      model.model === shadow && pill("shadow", "plain")),
    told,
    gate && el("h3", gate.against ? `The gate, against ${gate.against}` : "The gate", standing === "withdrawn" && ", before it was withdrawn"),
    gate?.rules.length > 0 && table("Rules", ["Rule", "Outcome", "Value", "Interval and limit", "Limit", "Videos"],
      gate.rules.map((rule) => [el("span", { title: rule.says }, rule.name), pill(rule.outcome), figure(rule.value, rule.interval),
        rule.interval && range(rule), el("span.number", rule.limit), String(rule.count || "")])),
    el("h3", "The sweep"), swept);
}

function range({ value, interval, limit, outcome }) {
  const edge = Number(limit.split(" ").at(-1));
  const low = Math.min(interval[0], edge), high = Math.max(interval[1], edge);
  const x = (number) => 6 + (118 * (number - low)) / (high - low || 1);
  return el(`svg.range.${outcome}`, { width: 130, height: 16, "aria-hidden": "true" },
    el("line.limit", { x1: x(edge), x2: x(edge), y1: 0, y2: 16 }),
    el("line.span", { x1: x(interval[0]), x2: x(interval[1]), y1: 8, y2: 8 }),
    el("circle", { cx: x(value), cy: 8, r: 4 }));
}

function sweep({ combinations, points }) {
  const best = points.slice(0, 6);
  const names = [...new Set(best.flatMap((point) => Object.keys(point.values)))];
  return [
    quiet(`The best of ${count(combinations, "combination")}, on validation data. The first is the model, so its AUC flatters.`),
    table("Sweep", ["Detector", ...names.map((name) => name.replaceAll("_", " ")), "AUC", "Loss"], best.map((point) =>
      [el("span.number", point.detector), ...names.map((name) => String(point.values[name] ?? "")), fixed(point.auc, 3), fixed(point.loss, 3)])),
  ];
}

function evaluations(rows) {
  if (!rows.length) return quiet("Nothing has been evaluated yet. Run ", el("code", "reelgate evaluate --on NAME"), " or the schedule.");
  const distinct = (field) => [...new Set(rows.map((row) => row[field]))];
  const cell = (row) => row && [`${row.measure} `, figure(row.value, row.value !== null && [row.low, row.high]), el("br"), el("small.quiet", count(row.videos, "video"))];
  return table("Models against datasets", ["Model", ...distinct("dataset")], distinct("model").map((model) =>
    [el("strong", model), ...distinct("dataset").map((name) => cell(rows.find((row) => row.model === model && row.dataset === name)))]));
}
