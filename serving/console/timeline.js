// Each face's score over time, the forged segments and what was not examined. A click, or the arrow keys, seek.
import { el, fill, fixed } from "./dom.js";

const HEIGHT = 170, LEFT = 34, RIGHT = 10, TOP = 10, BOTTOM = 24;
const GAP = 2; // seconds

export function timeline({ faces, segments, threshold, coverage }, examined, media) {
  const end = coverage.seconds;
  const times = [...new Set(faces.flatMap((face) => face.frames.map((frame) => frame.time)))].sort((a, b) => a - b);
  const edges = examined ? [0, ...examined, end] : [];
  const unseen = edges.slice(1).map((time, place) => ({ start: edges[place], end: time })).filter((gap) => gap.end - gap.start > GAP);
  const chart = el("svg.timeline", { height: HEIGHT, tabindex: 0, role: "slider", "aria-label": "Score over time" });
  const cursor = el("line.cursor", { y1: TOP, y2: HEIGHT - BOTTOM });
  const x = (time) => LEFT + ((chart.clientWidth - LEFT - RIGHT) * time) / end;
  const y = (score) => TOP + (1 - score) * (HEIGHT - TOP - BOTTOM);
  const across = (kind, score) => el(`line.${kind}`, { x1: LEFT, x2: x(end), y1: y(score), y2: y(score) });
  const band = (kind) => (span) =>
    el(`rect.${kind}`, { x: x(span.start), y: TOP, width: Math.max(2, x(span.end) - x(span.start)), height: y(0) - TOP });

  // The line breaks where the face was out of view.
  function curve({ frames }, number) {
    const shots = [];
    frames.forEach((frame, place) => (place && frame.time - frames[place - 1].time <= GAP ? shots.at(-1).push(frame) : shots.push([frame])));
    return el(`g.series${number % 8}`, shots.map((shot) => [
      el("polyline", { points: shot.map((frame) => `${x(frame.time)},${y(frame.score)}`).join(" ") }),
      (frames.length < 60 || shot.length < 2) && shot.map((frame) => el("circle", { cx: x(frame.time), cy: y(frame.score), r: 3 })),
    ]));
  }

  function draw() {
    if (!chart.clientWidth) return;
    fill(chart, unseen.map(band("unseen")), segments.map(band("forged")),
      [0, 0.5, 1].map((score) => [across("grid", score), el("text", { x: 0, y: y(score) + 4 }, fixed(score, 1))]),
      ["start", "middle", "end"].map((anchor, half) =>
        el("text", { x: x((end * half) / 2), y: HEIGHT - 5, "text-anchor": anchor }, `${fixed((end * half) / 2, 1)} s`)),
      across("threshold", threshold), faces.map(curve), cursor);
    point(media.now());
  }

  function point(time) {
    for (const edge of ["x1", "x2"]) cursor.setAttribute(edge, x(time));
    Object.assign(chart, { ariaValueMin: 0, ariaValueMax: end, ariaValueNow: time, ariaValueText: `${fixed(time, 1)} s` });
  }

  chart.addEventListener("click", (event) => {
    const share = (event.clientX - chart.getBoundingClientRect().left - LEFT) / (x(end) - LEFT);
    media.seek(Math.min(1, Math.max(0, share)) * end);
  });
  chart.addEventListener("keydown", (event) => {
    const target = {
      ArrowRight: times.find((time) => time > media.now() + 0.001) ?? end,
      ArrowLeft: times.findLast((time) => time < media.now() - 0.001) ?? 0,
      Home: 0,
      End: end,
    }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    media.seek(target);
  });
  media.onTime(point);
  new ResizeObserver(draw).observe(chart);
  return [chart, el("p.legend",
    faces.map((_, number) => el(`span.key.series${number % 8}`, faces.length > 1 ? `face ${number + 1}` : "score")),
    el("span.key.limit", "threshold"),
    segments.length > 0 && el("span.key.band.fake", "forged"), unseen.length > 0 && el("span.key.band", "not examined"))];
}
