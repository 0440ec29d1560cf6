import { json } from "./api.js";
import { card, el, fill, fixed, problem, quiet, sentence } from "./dom.js";
import { player } from "./player.js";
import { timeline } from "./timeline.js";

const WORDS = { fake: "This looks fake", real: "No sign of a fake", abstain: "No verdict" };

export function check(status, signal) {
  const result = el("div.stack");
  const input = el("input", { type: "file", id: "file", onchange: () => send(input.files[0]) });
  const drop = el("label.drop", { for: "file" }, input,
    el("strong", "Drop a video or a picture here"), el("span.quiet", "or press to choose one"));
  let latest = null;

  async function send(file) {
    if (!file) return;
    latest = file;
    input.value = "";
    drop.classList.add("small");
    if (file.size > status.max_upload_mb * 2 ** 20) {
      return fill(result, problem(`${file.name} is over the limit of ${status.max_upload_mb} MiB. Cut it into parts.`));
    }
    fill(result, el("section.card", { role: "status" }, el("p.name", `Checking ${file.name}…`), el("progress")));
    const body = new FormData();
    body.append("file", file);
    const shown = await json("explain", { method: "POST", body, signal }).then(
      (answer) => answered({ ...answer, file: file.name }, file, signal),
      (error) => problem(error.message));
    if (latest === file) fill(result, shown);
  }

  for (const kind of ["dragover", "dragleave", "drop"]) {
    addEventListener(kind, (event) => {
      event.preventDefault();
      drop.classList.toggle("over", kind === "dragover");
      if (kind === "drop") send(event.dataTransfer.files[0]);
    }, { signal });
  }
  return [el("h1", "Check a video"), drop, result];
}

function answered(answer, file, signal) {
  const media = player(file, signal, answer);
  const several = answer.faces.length > 1;
  const lines = answer.explained.flatMap((face, number) =>
    face.streams.map((stream) => ({ ...stream, name: several ? `face ${number + 1}, ${stream.name}` : stream.name })));
  const moving = lines.some((line) => line.times.some((time) => time > 0));
  return [
    el("div.split", media.node,
      el("div.stack", verdict(answer), moving && card("Score over time", timeline(lines, answer.threshold, media)))),
    lines.length > 0 && el("div.columns", lines.map((line) => stream(line, lines.length, media))),
  ];
}

function verdict(answer) {
  const percent = (value) => `${100 * value}%`;
  const gauge = answer.score !== null && el("svg.gauge", { height: 22, "aria-hidden": "true" },
    el("rect.track", { y: 7, width: "100%", height: 8, rx: 4 }),
    el("rect.level", { y: 7, width: percent(answer.score), height: 8, rx: 4 }),
    el("line", { x1: percent(answer.threshold), x2: percent(answer.threshold), y1: 0, y2: 22 }));
  const limit = answer.verdict === "fake" ? "A flag is a reason to look closer, not proof." : "A new kind of fake can go unnoticed.";
  return el(`section.card.verdict.${answer.verdict}`, { role: "status" },
    el("div.spread", el("h2", WORDS[answer.verdict]), gauge && el("span.score", fixed(answer.score))),
    el("p.name", answer.file), gauge,
    quiet(`${sentence(answer.reason)} Scored by ${answer.model}. `, gauge && limit));
}

function stream(found, streams, media) {
  const strip = (pictures, what) => el("div.strip", pictures.toSorted(([a], [b]) => a - b).map(([time, src]) =>
    el("button", { onclick: () => media.seek(time) }, el("img", { src, alt: what }), `${fixed(time)} s`)));
  return card(`${sentence(found.name).slice(0, -1)} stream`,
    quiet(`Alone it scores ${fixed(found.score)}`, streams > 1 && `, and its weight is ${fixed(found.weight)}`, "."),
    el("h3", found.flow ? "The motion it saw" : "The faces it saw"), strip(found.pictures, "Input at"),
    el("h3", "Where it looked"),
    found.heat.length ? [strip(found.heat, "Heat map at"), quiet("Red speaks for fake. It proves nothing.")]
      : quiet("This network has no feature maps, so there is no heat map."));
}
