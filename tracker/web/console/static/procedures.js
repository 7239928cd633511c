// Calibrating and examining, and their outcomes.

import { $, SIDES, act, axis, colour, element, fieldsOf, follow, line, notice, onSubmit, plot, post, request } from "./common.js";

const LARGEST_UPLOAD_BYTES = 500e6;
let outcomes = {}, targets;

function openTargets() {
  if (!targets || targets.closed) targets = open("target/", "gazed-targets", "popup,width=900,height=600");
  targets?.focus();
}

function run(action, fields) {
  const cued = $("#cued").checked;
  if (!cued) openTargets();
  return act(action, { ...fields, cued });
}

function drawValidation({ eyes }) {
  const checks = eyes.flatMap((eye) => eye.checks);
  const marker = { symbol: "circle-open", size: 18, color: colour("quiet") };
  const rings = { x: checks.map(({ target }) => target[0]), y: checks.map(({ target }) => target[1]), name: "Target", mode: "markers", marker };
  const errors = eyes.map(({ id, checks }) => {
    const along = (index) => checks.flatMap(({ target, gaze }) => [target[index], gaze[index], null]);
    return line(id, along(0), along(1), { mode: "lines+markers", marker: { size: checks.flatMap(() => [0, 7, 0]), opacity: 1, line: { width: 0 } } });
  });
  plot($("#validation"), [rings, ...errors], { xaxis: axis("right, °"), yaxis: axis("up, °", { scaleanchor: "x" }) });
}

async function drawExamined({ traces, quality }) {
  const series = Object.entries(traces).map(([eye, { t, x }]) => line(Number(eye), t, x));
  const shade = { type: "rect", yref: "paper", x0: quality.from_s, x1: quality.to_s, y0: 0, y1: 1, fillcolor: "#63d2a012", line: { width: 0 } };
  const layout = { xaxis: axis("seconds"), yaxis: axis("right, °"), shapes: [shade], selections: [], dragmode: "select", selectdirection: "h" };
  // Plotly lets a range be dragged out only over a series that has markers.
  series.push({ x: [quality.from_s], y: [0], mode: "markers", opacity: 0, showlegend: false });
  const chart = await plot($("#examined"), series, layout);
  chart.removeAllListeners("plotly_selected");
  chart.on("plotly_selected", (event) => event?.range && act("stretch", { from: event.range.x[0], to: event.range.x[1] }));
}

// A hidden plot has no size, so this is called again when its view opens.
export function draw() {
  const { calibration, finding } = outcomes;
  for (const [where, has, paint] of [["#validation", calibration, drawValidation], ["#examined", finding?.traces && finding, drawExamined]]) {
    if (!has) Plotly.purge($(where));
    else if ($(where).checkVisibility()) paint(has);
  }
}

function verdict({ id, passed, reason, accuracy_deg, precision_deg, data_loss, bad_targets }) {
  const text = passed
    ? `accuracy ${accuracy_deg.toFixed(2)}°, precision ${precision_deg.toFixed(3)}° RMS, data loss ${(100 * data_loss).toFixed(0)}%`
    : `refused: ${reason}`;
  const bad = Object.entries(bad_targets).map(([name, why]) => ` Left out “${name}”: ${why}.`);
  return element("p", { className: passed ? "good" : "bad" }, `${SIDES[id]} eye: ${text}.`, ...bad);
}

export function showOutcomes(given) {
  const { calibration, finding } = (outcomes = given);
  const none = element("p", { className: "quiet" }, "No calibration has been made here yet.");
  $("#verdicts").replaceChildren(...(calibration?.eyes.map(verdict) ?? [none]));
  $("#redo").hidden = !calibration;
  const bad = calibration?.eyes.flatMap((eye) => Object.keys(eye.bad_targets));
  $("#redo").redo.replaceChildren(...(calibration?.targets ?? []).map((name) => element("option", { selected: bad.includes(name) }, name)));
  $("#report-line").hidden = !finding;
  $("#photo").hidden = !finding?.photo;
  if (finding?.photo) $("#photo").src = `data:image/jpeg;base64,${finding.photo}`;
  $("#stretch").hidden = !finding?.traces;
  Object.assign($("#finding"), { textContent: finding?.words ?? "Run an examination, or analyse a recording.", className: finding ? "" : "quiet" });
  $("#reason").textContent = finding ? [`${finding.input}: ${finding.reason}.`, ...finding.notes].join(" ") : "";
  if (finding) $("#report").href = `reports/${encodeURIComponent(finding.report)}`;
  for (const end of finding?.traces ? ["from", "to"] : []) $("#stretch")[end].value = finding.quality[`${end}_s`].toFixed(2);
  draw();
}

export function showStatus({ screen }) {
  for (const input of $("#screen").querySelectorAll("input")) follow(input, screen?.[input.name]);
}

async function upload(file) {
  if (!file) return;
  if (file.size > LARGEST_UPLOAD_BYTES) throw new Error(`${file.name} is over 500 MB; use the command line`);
  const { kind, mirrored = "" } = fieldsOf($("#examination"));
  await post(`upload?${new URLSearchParams({ kind, mirrored, name: file.name })}`, file);
}

const numbers = (fields) => Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, Number(value)]));

act("examinations").then((all) => $("#examination").kind.replaceChildren(...all.map(({ name, title }) => element("option", { value: name }, title))));
$("#open-targets").onclick = openTargets;
onSubmit($("#screen"), async (fields) => {
  await request("screen.set", numbers(fields));
  notice("the screen is set");
});
onSubmit($("#calibration"), ({ points, alone }) => run("calibrate", { points: Number(points), alone }));
onSubmit($("#redo"), (fields) => run("calibrate", fields));
$("#drift").onclick = async () => {
  const { drift_deg } = await run("drift");
  notice(Object.entries(drift_deg).map(([side, by]) => `${side} eye corrected by ${Math.hypot(...by).toFixed(2)}°`).join(", "));
};
$("#load-calibration").onclick = async () => {
  await act("load_calibration");
  notice("loaded; correct drift if the headset has been off");
};
onSubmit($("#examination"), ({ kind, repeats }) => run("examine", { kind, repeats: Number(repeats) }));
onSubmit($("#stretch"), (fields) => act("stretch", numbers(fields)));
$("#drop input").onchange = ({ target }) => upload(target.files[0]).finally(() => (target.value = ""));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  $("[role=tab][data-view=examine]").click();
  upload(event.dataTransfer.files[0]);
});
