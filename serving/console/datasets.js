import { json } from "./api.js";
import { card, count, el, empty, pill, quiet, table } from "./dom.js";

const SPLITS = { train: "Training", val: "Validation", test: "Test" };

export async function datasets() {
  const found = await json("api/datasets");
  const heading = el("h1", "Datasets");
  if (found.replica) return [heading, empty("This service has no data", "It is a replica. The datasets are in the workspace's own console.")];
  if (!found.datasets.length) return [heading, empty("No dataset yet", "Add labelled videos in the workspace.", "reelgate data add NAME PATH")];
  return [heading, card("The last audit of the training data", findings(found, "reelgate retrain")), el("div.columns", found.datasets.map(dataset))];
}

function findings({ audit, findings: found }, command) {
  if (audit === "none") return el("p", pill("not audited", "insufficient"), " It runs with ", el("code", command), ".");
  if (audit === "changed") return el("p", pill("changed", "insufficient"), " The data has changed since its audit. Run ", el("code", command), ".");
  if (!found.length) return el("p", pill("clean", "pass"), " No leak, shortcut or unfit video was found.");
  return el("ul.findings", found.map(({ kind, message, blocking }) => el("li.name", pill(kind, blocking ? "fail" : "insufficient"), " ", message)));
}

function dataset(one) {
  const rows = Object.entries(one.splits).filter(([, sizes]) => sizes.real + sizes.fake);
  return el("section.card",
    el("div.spread", el("h2.name", one.name), pill(one.role === "train" ? "trained on" : "holdout", "plain")),
    quiet(`${count(one.videos, "video")} in ${count(one.groups, "group")}: ${one.real} real, ${one.fake} fake`),
    table(`Splits of ${one.name}`, ["Split", "Real", "Fake"], rows.map(([split, { real, fake }]) => [SPLITS[split], String(real), String(fake)])),
    one.training_audit === "current" && one.audit !== "current" ? quiet("It is part of the audit above.")
      : findings({ ...one, audit: one.audit === "none" ? one.training_audit : one.audit }, `reelgate data validate ${one.name}`),
    one.set_aside > 0 && el("details",
      el("summary", `${count(one.set_aside, "video")} rejected`),
      one.set_aside > one.rejected.length && quiet(`These are the first ${one.rejected.length}. `, el("code", `reelgate data show ${one.name} --csv`), " has all."),
      el("ul.findings", one.rejected.map(({ path, why }) => el("li.name", el("strong", { title: path }, path.split("/").at(-1)), el("br"), why)))));
}
