// A video or a picture from a blob, with the faces' boxes over it.

import { el, fill, fixed, quiet } from "./dom.js";

export function player(blob, signal, { faces = [], threshold, autoplay = false } = {}) {
  const source = URL.createObjectURL(blob);
  signal.addEventListener("abort", () => URL.revokeObjectURL(source));
  const overlay = el("svg.boxes", { "aria-hidden": "true" });
  const video = el("video", { src: source, controls: true, playsinline: true, loop: autoplay, autoplay });
  const node = el("div.stage", video, overlay);
  const listeners = [];
  let size = null;
  video.muted = true;

  function draw() {
    const time = video.currentTime;
    for (const listener of listeners) listener(time);
    if (!size) return;
    overlay.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
    fill(overlay, faces.map((face, number) => box(face, faces.length > 1 ? `Face ${number + 1}: ` : "", time)));
  }

  function box(face, name, time) {
    const { frame, edges } = at(face.frames, time);
    if (!frame) return null;
    const [x, y, right, bottom] = edges;
    const letters = Math.max(size[1], size[0] / 2) / 22;
    return el(`g.${frame.score >= threshold ? "fake" : "real"}`,
      el("rect", { x, y, width: right - x, height: bottom - y, rx: letters / 4 }),
      el("text", { x, y: Math.max(letters, y - letters / 3), "font-size": letters }, name + fixed(frame.score)));
  }

  function follow() {
    draw();
    if (!video.paused && !signal.aborted) requestAnimationFrame(follow);
  }

  function asPicture() {
    const picture = el("img", { src: source, alt: "The picture that was scored" });
    picture.onload = () => {
      size = [picture.naturalWidth, picture.naturalHeight];
      fill(node, picture, overlay);
      draw();
    };
    picture.onerror = () => fill(node, quiet("This browser cannot show the file's format. It was scored all the same."));
  }

  video.addEventListener("loadedmetadata", () => {
    if (!video.videoWidth) return asPicture();
    size = [video.videoWidth, video.videoHeight];
    draw();
  });
  video.addEventListener("error", asPicture);
  video.addEventListener("play", follow);
  video.addEventListener("timeupdate", draw);

  function seek(time) {
    video.currentTime = time;
    draw();
  }

  return { node, video, seek, onTime: (listener) => listeners.push(listener) };
}

// Only some frames are scored. Between two of them the box glides, and far from any there is none.
function at(frames, time) {
  const gaps = frames.slice(1).map((frame, place) => frame.time - frames[place].time).sort((a, b) => a - b);
  const reach = Math.min(2, Math.max(0.5, gaps[gaps.length >> 1] ?? 0));
  const before = frames.findLast((frame) => frame.time <= time) ?? frames[0];
  const after = frames.find((frame) => frame.time > time) ?? before;
  const frame = time - before.time < after.time - time ? before : after;
  if (Math.abs(frame.time - time) > reach) return {};
  const span = after.time - before.time;
  if (!span || span > 2 * reach) return { frame, edges: frame.box };
  return { frame, edges: before.box.map((edge, side) => edge + ((after.box[side] - edge) * (time - before.time)) / span) };
}
