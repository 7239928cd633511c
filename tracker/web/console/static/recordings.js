// Starting, annotating, listing and exporting recordings.

import { $, act, download, element, notice, onSubmit } from "./common.js";

let recording, listedFor;

function row({ file, bytes, time }) {
  const button = (label, onclick) => element("button", { onclick }, label);
  const exporter = (format) => async () => download(await act("export", { file, format }), file.replace(/\.mcap$/, `-${format}.zip`));
  const when = new Date(1000 * time).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
  const actions = [
    button("Analyse", () => act("open", { file, kind: $("#examination").kind.value })),
    button("CSV", exporter("csv")),
    button("BIDS", exporter("bids")),
  ];
  const size = element("td", { className: "quiet", title: when }, `${(bytes / 1e6).toFixed(1)} MB`);
  return element("tr", {}, element("td", { title: when }, file), size, element("td", { align: "right" }, ...actions));
}

export async function showStatus(status, inView) {
  recording = status.recording;
  $("#recording-now").hidden = !recording;
  $("#record button").textContent = recording ? "Stop" : "Start";
  $("#annotate button").disabled = !recording;
  const state = JSON.stringify([inView, recording, status.pid]);
  if (state === listedFor) return;
  listedFor = state;
  if (inView) $("#recordings").replaceChildren(...(await act("recordings")).map(row));
}

onSubmit($("#record"), ({ title }) => act("record", { on: !recording, name: title || $("#subject").person.value }));
onSubmit($("#annotate"), async ({ label }) => {
  await act("annotate", { label });
  $("#annotate").reset();
  notice(`marked “${label}”`);
});
