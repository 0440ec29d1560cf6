// Building blocks. Strings only ever become text nodes, so a file's name cannot become markup.

const SVG = new Set(["svg", "line", "rect", "circle", "polyline", "text", "g"]);

export function el(spec, attributes, ...children) {
  if (attributes?.constructor !== Object) return el(spec, {}, attributes, ...children);
  const [tag, ...classes] = spec.split(".");
  const node = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

export const card = (title, ...children) => el("section.card", title && el("h2", title), children);
export const pill = (text, tone = text) => el(`span.pill.${tone}`, text);
export const quiet = (...children) => el("p.quiet", children);
export const problem = (text) => el("p.problem", { role: "alert" }, text);

export function empty(title, advice, command) {
  return el("section.card.empty", el("h2", title), quiet(advice), command && el("code", command));
}

export function table(label, headings, rows) {
  return el("div.scroll", { tabindex: 0, role: "region", "aria-label": label },
    el("table",
      el("thead", el("tr", headings.map((heading) => el("th", { scope: "col" }, heading)))),
      el("tbody", rows.map((row) => el("tr", row.map((cell) => el("td", cell)))))));
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const fixed = (value, digits = 2) => (value == null ? "–" : value.toFixed(digits));
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}${text.endsWith(".") ? "" : "."}`;

export function figure(value, interval) {
  const range = interval && el("small.quiet", ` ${fixed(interval[0])} to ${fixed(interval[1])}`);
  return el("span.number", fixed(value, !interval && Number.isInteger(value) ? 0 : 2), range);
}

export function when(time) {
  const words = new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  return el("time.number", { datetime: time }, words);
}
