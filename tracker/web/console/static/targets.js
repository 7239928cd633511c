// Where a procedure's targets are shown: in a window of their own, or as cues.

import { $, act } from "./common.js";

let targets;

function openTargets() {
  if (!targets || targets.closed) targets = open("target/", "gazed-targets", "popup,width=900,height=600");
  targets?.focus();
}

export function run(action, fields) {
  const cued = $("#cued").checked;
  if (!cued) openTargets();
  return act(action, { ...fields, cued });
}

$("#open-targets").onclick = openTargets;
