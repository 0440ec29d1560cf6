// A video or a picture, with the faces' boxes over it. What the browser cannot show is shown from the service's frames.
import { el, fill, fixed, quiet } from "./dom.js";

export async function playable(blob) {
  const src = URL.createObjectURL(blob);
  const loads = (tag, event, works) => new Promise((resolve) =>
    el(tag, { src, [event]: ({ target }) => resolve(works(target)), onerror: () => resolve(false) }));
  // Some browsers load no video in a hidden tab, or before a touch.
  const patience = new Promise((resolve) => setTimeout(resolve, 3000, false));
  const shown = await Promise.race([loads("video", "onloadeddata", (video) => video.videoWidth > 0), patience])
    || await loads("img", "onload", () => true);
  URL.revokeObjectURL(src);
  return shown;
}

// `start` is the time stamp of the first frame. A browser counts from zero, and our times count from that frame.
export function player(blob, signal, { faces = [], threshold, start = 0, preview, autoplay = false, onShown = () => {} }) {
  const overlay = el("svg.boxes", { "aria-hidden": "true" }), node = el("div.stage");
  const listeners = [];
  let size = null, time = 0, turnTo = () => {};

  function draw() {
    for (const listener of listeners) listener(time);
    if (!size) return;
    overlay.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
    fill(overlay, faces.map(box));
  }

  function box(face, number) {
    const { frame, edges } = at(face.frames, time);
    if (!frame) return null;
    const [x, y, right, bottom] = edges, several = faces.length > 1;
    const letters = Math.max(size[1], size[0] / 2) / 22;
    return el(`g.${several ? `series${number % 8}` : frame.score >= threshold ? "fake" : "real"}`,
      el("rect", { x, y, width: right - x, height: bottom - y, rx: letters / 4 }),
      el("text", { x, y: Math.max(letters, y - letters / 3), "font-size": letters }, several && `Face ${number + 1}: `, fixed(frame.score)));
  }

  function show(shape, ...parts) {
    size = shape;
    fill(node, parts[0], overlay, parts.slice(1));
    draw();
    onShown();
  }

  function asVideo(src) {
    const video = el("video", { src, controls: true, playsinline: true, loop: autoplay, autoplay, onerror: () => asPicture(src) });
    const follow = () => {
      time = Math.max(0, video.currentTime - start);
      draw();
      if (!video.paused && !signal.aborted) requestAnimationFrame(follow);
    };
    let target = 0;
    video.muted = true;
    video.addEventListener("loadedmetadata", () => {
      if (!video.videoWidth) return asPicture(src);
      turnTo = () => (video.currentTime = target = time + start);
      if (start > 0) turnTo();
      show([video.videoWidth, video.videoHeight], video);
    });
    // Chromium learns the length of a late-starting MP4 as it reads, and stops a seek at the length that it knows.
    video.addEventListener("durationchange", () => video.paused && target > video.currentTime + 0.05 && (video.currentTime = target));
    video.addEventListener("play", () => {
      target = 0;
      follow();
    });
    video.addEventListener("timeupdate", () => video.paused && follow());
  }

  function asPicture(src) {
    const picture = el("img", { src, alt: "The picture that was scored", onerror: asFrames });
    picture.onload = () => show([picture.naturalWidth, picture.naturalHeight], picture);
  }

  async function asFrames() {
    const found = await Promise.resolve(preview()).catch(() => null);
    if (!found?.frames.length) {
      return show(null, quiet(blob ? "This file cannot be shown. It was scored all the same." : "The service keeps no footage, so only the result is here."));
    }
    const picture = el("img", { alt: "A frame of the video" });
    const slider = el("input.frames", { type: "range", max: found.frames.length - 1, "aria-label": "Frame",
      oninput: () => seek(found.frames[slider.value][0]) });
    turnTo = () => {
      const distances = found.frames.map(([moment]) => Math.abs(moment - time));
      slider.value = distances.indexOf(Math.min(...distances));
      [time, picture.src] = found.frames[slider.value];
    };
    turnTo();
    show(found.size, picture, found.frames.length > 1 && slider);
  }

  function seek(target) {
    time = target;
    turnTo();
    draw();
  }

  if (blob) {
    const src = URL.createObjectURL(blob);
    signal.addEventListener("abort", () => URL.revokeObjectURL(src));
    asVideo(src);
  } else asFrames();
  return { node, seek, now: () => time, onTime: (listener) => listeners.push(listener) };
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
