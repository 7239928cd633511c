// Starting, annotating, listing and exporting recordings.

import { $, act, button, dated, download, element, notice, onChange, onSubmit, request, row } from "./common.js";
import { fileOptions } from "./examination.js";
import * as review from "./review.js";

async function save(file, format) {
  const response = await act("export", { file, format });
  const [name, warning] = ["x-name", "x-warning"].map((key) => decodeURIComponent(response.headers.get(key)));
  download(await response.blob(), name);
  if (warning) notice(warning, "bad");
}

function entry({ file, bytes, time }) {
  const size = element("span", { className: "quiet", title: dated(1000 * time) }, `${(bytes / 1e6).toFixed(1)} MB`);
  return row(file, size, [
    button("Review", () => review.open(file)),
    button("Analyse", () => act("analyse", { file, ...fileOptions() })),
    button("CSV", () => save(file, "csv")),
    button("BIDS", () => save(file, "bids")),
  ]);
}

const list = onChange(async (wanted) => wanted && $("#recordings").replaceChildren(...(await act("recordings")).map(entry)));

export function show({ status, progress, now_ns }, view) {
  const recording = status?.recording;
  $("#recording-now").hidden = !recording;
  $("#record .main").disabled = Boolean(recording);
  $("#stop-recording").disabled = $("#annotate button").disabled = !recording;
  $("#with-scene").hidden = !status?.scene;
  list(view === "examine" && Boolean(now_ns), recording, status?.pid, Boolean(progress));
}

onSubmit($("#record"), (fields) => act("start_recording", fields));
$("#stop-recording").onclick = () => act("stop_recording");
onSubmit($("#annotate"), async ({ label }) => {
  await request("recording.mark", { label });
  $("#annotate").reset();
  notice(`marked “${label}”`);
});
