// One finished check: the verdict, the video, where it looks forged, and what the model saw.
import { request } from "./api.js";
import { card, count, el, fixed, quiet, save, sentence } from "./dom.js";
import { player } from "./player.js";
import { timeline } from "./timeline.js";

const WORDS = { fake: "This looks fake", real: "No sign of a fake", abstain: "No verdict" };

export function result(job, file, signal, discard) {
  const { explained = [], preview, start, examined, ...answer } = job.result;
  const media = player(file, signal, { ...answer, start, preview: () => preview });
  const several = answer.faces.length > 1;
  const streams = explained.flatMap((face, number) =>
    face.streams.map((stream) => ({ ...stream, name: several ? `face ${number + 1}, ${stream.name}` : stream.name })));
  const pictured = streams.filter((one) => one.pictures.length);
  const report = async () => save(await (await request(`jobs/${job.id}/report`)).blob(), `check-${job.id}.html`);
  const data = () => save(new Blob([JSON.stringify(answer, null, 1)], { type: "application/json" }), `check-${job.id}.json`);
  return [
    el("div.split", media.node, el("div.stack", verdict(answer),
      answer.coverage.seconds > 0 && answer.faces.length > 0 && card("Score over time", timeline(answer, examined, media),
        el("div.actions", answer.segments.map((segment) => el("button.segment", { onclick: () => media.seek((segment.start + segment.end) / 2) },
          `${fixed(segment.start, 1)} to ${fixed(segment.end, 1)} s`, several && `, face ${segment.face + 1}`))),
        quiet(`${count(answer.coverage.frames_examined, "frame")} examined, at most ${fixed(answer.coverage.longest_gap, 1)} s apart.`)),
      el("div.actions", el("button", { onclick: report }, "Download a report"), el("button", { onclick: data }, "Download JSON"),
        el("button", { onclick: discard }, "Delete this result")))),
    pictured.length > 0 && el("div.columns", pictured.map((one) => stream(one, streams.length, media))),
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
