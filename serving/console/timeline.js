// Scores over time. A click, or the arrow keys, seek the video.

import { el, fill, fixed } from "./dom.js";

const HEIGHT = 170, LEFT = 34, RIGHT = 10, TOP = 10, BOTTOM = 24;

export function timeline(lines, threshold, media) {
  const times = [...new Set(lines.flatMap((line) => line.times))].sort((a, b) => a - b);
  const chart = el("svg.timeline", { height: HEIGHT, tabindex: 0, role: "slider", "aria-label": "Score over time" });
  const cursor = el("line.cursor", { y1: TOP, y2: HEIGHT - BOTTOM });
  const end = () => (Number.isFinite(media.video.duration) ? media.video.duration : times.at(-1)) || 1;
  const x = (time) => LEFT + ((chart.clientWidth - LEFT - RIGHT) * time) / end();
  const y = (score) => TOP + (1 - score) * (HEIGHT - TOP - BOTTOM);
  const across = (kind, score) => el(`line.${kind}`, { x1: LEFT, x2: x(end()), y1: y(score), y2: y(score) });

  function draw() {
    if (!chart.clientWidth) return;
    fill(chart,
      el("rect.zone", { x: LEFT, y: TOP, width: x(end()) - LEFT, height: y(threshold) - TOP }),
      [0, 0.5, 1].map((score) => [across("grid", score), el("text", { x: 0, y: y(score) + 4 }, fixed(score, 1))]),
      ["start", "middle", "end"].map((anchor, half) =>
        el("text", { x: x((end() * half) / 2), y: HEIGHT - 5, "text-anchor": anchor }, `${fixed((end() * half) / 2, 1)} s`)),
      across("threshold", threshold),
      lines.map((line, number) => el(`g.series${number % 4}`,
        el("polyline", { points: line.times.map((time, place) => `${x(time)},${y(line.scores[place])}`).join(" ") }),
        line.times.map((time, place) => el("circle", { cx: x(time), cy: y(line.scores[place]), r: 3.5 })))),
      cursor);
    point(media.video.currentTime);
  }

  function point(time) {
    for (const edge of ["x1", "x2"]) cursor.setAttribute(edge, x(time));
    Object.assign(chart, { ariaValueMin: 0, ariaValueMax: end(), ariaValueNow: time, ariaValueText: `${fixed(time, 1)} s` });
  }

  chart.addEventListener("click", (event) => {
    const share = (event.clientX - chart.getBoundingClientRect().left - LEFT) / (x(end()) - LEFT);
    media.seek(Math.min(1, Math.max(0, share)) * end());
  });
  chart.addEventListener("keydown", (event) => {
    const now = media.video.currentTime;
    const target = {
      ArrowRight: times.find((time) => time > now + 0.001) ?? end(),
      ArrowLeft: times.findLast((time) => time < now - 0.001) ?? 0,
      Home: 0,
      End: end(),
    }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    media.seek(target);
  });
  media.onTime(point);
  media.video.addEventListener("durationchange", draw);
  new ResizeObserver(draw).observe(chart);
  const legend = lines.map((line, number) => el(`span.key.series${number % 4}`, line.name));
  return [chart, el("p.legend", legend, el("span.key.limit", "threshold"))];
}
