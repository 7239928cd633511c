// Who the daemon takes to be wearing the headset, and changing that.

import { $, ago, confirmed, notice, onSubmit, request } from "./common.js";

const form = $("#subject");
let status;

export function show(state) {
  status = state.status;
  $("#wearer").textContent = status ? status.subject || "unnamed" : "unknown";
  $("#wearer-since").textContent = status ? `(set ${ago(status.subject_since_ns, state.now_ns)})` : "";
}

function consequences(person) {
  const calibrated = status.eyes.some((eye) => eye.calibrated);
  return [
    person === status.subject && `${person} is already the subject.`,
    (calibrated || person === status.subject) && "The eye models, learned patterns and calibration in force will be forgotten.",
    status.recording && person !== status.subject && "The recording will go on in a new file.",
    status.recording && person === status.subject && "The recording will lose its gaze for a while.",
  ].filter(Boolean);
}

onSubmit(form, async (fields) => {
  const person = fields.person.trim(), warnings = consequences(person);
  form.reset();
  if (warnings.length && !(await confirmed(`${warnings.join(" ")} Start afresh with ${person}?`))) return;
  await request("subject.set", { id: person });
  notice(`starting afresh with ${person}`);
});
// A name that is left in the box would look like the subject's.
form.addEventListener("focusout", () => setTimeout(() => form.matches(":focus-within, :hover") || form.reset()));
