import { hasToken, json, NeedsToken, setToken } from "./api.js";
import { check } from "./check.js";
import { datasets } from "./datasets.js";
import { card, el, fill, pill, problem, quiet } from "./dom.js";
import { models } from "./models.js";
import { review } from "./review.js";

const PAGES = { check, models, datasets, review };
const main = document.querySelector("main");
const FOLLOWING = ["models", "datasets"]; // pages with nothing in progress that drawing them again would lose
let visit = new AbortController();
let drawn; // the state of the service when the page was drawn

const stateOf = ({ revision, model, problems }) => JSON.stringify([revision, model, problems]);

async function show(event, quietly = false) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [, page, id] = location.hash.match(/^#(\w+)(?:\/(\w+))?$/) ?? [];
  const name = Object.hasOwn(PAGES, page) ? page : "check";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · reelgate`;
  }
  if (!quietly) fill(main, quiet("Loading…"));
  let content;
  try {
    const status = await refresh();
    drawn = stateOf(status);
    content = await PAGES[name](status, signal, id);
  } catch (error) {
    content = error instanceof NeedsToken ? askForToken() : failed(error);
  }
  if (signal.aborted) return;
  fill(main, content);
  if (event) main.focus({ preventScroll: true });
  main.querySelector("[autofocus]")?.focus();
}

async function refresh() {
  const live = document.querySelector("#live");
  const say = (text, tone) => live.textContent !== text && fill(live, pill(text, tone));
  try {
    const status = await json("api/status");
    const words = status.model ? `${status.model} is live` : "No model";
    say(status.problems.length && status.model ? `${words}, with a problem` : words, status.problems.length ? "fail" : "pass");
    return status;
  } catch (error) {
    say(error instanceof NeedsToken ? "Locked" : "Offline", "fail");
    throw error;
  }
}

async function follow() {
  const changed = stateOf(await refresh()) !== drawn;
  if (changed && FOLLOWING.includes(location.hash.slice(1))) await show(null, true);
}

function failed(error) {
  return card("This page could not be loaded", problem(error.message), el("button", { onclick: show }, "Try again"));
}

function askForToken() {
  const field = el("input", { id: "token", type: "password", required: true, pattern: "[ -~]+", autofocus: true });
  const onsubmit = (event) => {
    event.preventDefault();
    setToken(field.value.trim());
    show(event);
  };
  return el("form.card.narrow", { onsubmit },
    el("h1", "This service needs its token"),
    hasToken() && problem("That token is wrong."),
    el("label", { for: "token" }, "API token"), field,
    quiet("It is kept until you close this tab."),
    el("button.primary", "Continue"));
}

addEventListener("hashchange", show);
// The token may have been changed while a page was open.
setInterval(() => follow().catch((error) => error instanceof NeedsToken && !main.querySelector("#token") && show()), 2000);
show();
