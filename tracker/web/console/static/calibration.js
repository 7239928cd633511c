// The screen, the calibration in force, and making a new one.

import { $, SIDES, act, ago, axis, colour, element, follow, line, notice, onChange, onSubmit, plot, request, sentence } from "./common.js";
import { run } from "./targets.js";

const drawChecks = onChange((eyes, inView) => {
  const checks = eyes.flatMap((eye) => eye.checks);
  if (!inView || !checks.length) return Plotly.purge($("#validation"));
  const marker = { symbol: "circle-open", size: 18, color: colour("quiet") };
  const rings = { x: checks.map(([x]) => x), y: checks.map(([, y]) => y), name: "Target", mode: "markers", marker };
  const errors = eyes.map(({ id, checks }) => {
    const along = (index) => checks.flatMap((check) => [check[index], check[index + 2], null]);
    return line(id, along(0), along(1), { mode: "lines+markers", marker: { size: checks.flatMap(() => [0, 7, 0]), opacity: 1, line: { width: 0 } } });
  });
  return plot($("#validation"), [rings, ...errors], { xaxis: axis("right, °"), yaxis: axis("up, °", { scaleanchor: "x" }) });
});

function verdicts({ status, calibration, refusal, attempt, now_ns }) {
  if (!status) return [];
  const lines = status.eyes.map(({ id, calibrated_ns }) => {
    const { accuracy_deg, precision_deg, data_loss } = calibration.find((eye) => eye.id === id)?.quality ?? {};
    if (!calibrated_ns) return ["quiet", `${SIDES[id]} eye: not calibrated.`];
    const figures = [
      `accuracy ${accuracy_deg?.toFixed(2).concat("°") ?? "not measured"}`,
      precision_deg >= 0 && `precision ${precision_deg?.toFixed(2)}° RMS`,
      data_loss >= 0 && `data loss ${(100 * data_loss).toFixed(0)}%`,
    ];
    return ["good", `${SIDES[id]} eye: ${figures.filter(Boolean).join(", ")}. In force for ${status.subject || "an unnamed subject"}, set ${ago(calibrated_ns, now_ns)}.`];
  });
  for (const { id, reason, bad } of attempt?.eyes ?? []) {
    if (reason && !refusal) lines.push(["bad", `The last attempt failed for the ${SIDES[id].toLowerCase()} eye: ${reason}.`]);
    for (const [name, why] of Object.entries(bad)) lines.push(["quiet", `${SIDES[id]} eye: left out “${name}”, since ${why}.`]);
  }
  if (refusal) lines.push(["bad", sentence(`the last attempt, ${ago(refusal[1], now_ns)}, failed: ${refusal[0]}`)]);
  return lines;
}

const drawVerdicts = onChange((lines) => $("#verdicts").replaceChildren(...lines.map(([className, text]) => element("p", { className }, text))));

const drawRedo = onChange((attempt) => {
  const bad = attempt?.eyes.flatMap((eye) => Object.keys(eye.bad));
  $("#redo").hidden = !attempt?.targets.length;
  $("#redo select").replaceChildren(...(attempt?.targets ?? []).map((name) => element("option", { selected: bad.includes(name) }, name)));
});

export function show(state, view) {
  for (const input of $("#screen").querySelectorAll("input")) follow(input, state.status?.screen?.[input.name]);
  $("#screen-note").textContent = $("#screen .edited")
    ? "Press Set, or the last screen stays in use."
    : state.status?.scene ? "The scene camera measures the distance, so the head is free." : "With no scene camera, screen positions need a chin rest.";
  $("#drift").hidden = Boolean(state.status?.scene);
  drawVerdicts(verdicts(state));
  drawRedo(state.attempt);
  return drawChecks(state.calibration, view === "calibrate");
}

onSubmit($("#screen"), async (fields) => {
  await request("screen.set", Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, Number(value)])));
  notice("the screen is set");
});
onSubmit($("#calibration"), ({ points, alone }) => run("calibrate", { points: Number(points), alone }));
onSubmit($("#redo"), (fields) => run("redo", fields));
$("#drift").onclick = async () => {
  const { drift_deg } = await run("drift");
  notice(Object.entries(drift_deg).map(([side, by]) => `${side} eye corrected by ${Math.hypot(...by).toFixed(2)}°`).join(", "));
};
$("#load-calibration").onclick = async () => {
  await act("load_calibration");
  notice("loaded; correct drift if the headset has been off");
};
