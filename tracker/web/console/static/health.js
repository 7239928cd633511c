// Scrolling traces, and the figures that say whether the stream is well.

import { $, SIDES, axis, colour, element, line, plot } from "./common.js";

const WINDOW_S = 8, BUDGET_MS = 20;
const EVENT_COLOURS = { saccade: "#63d2a026", blink: "#ff807733" };
const kept = { pupil0: [], pupil1: [], gaze0: [], gaze1: [], saccade: [], blink: [] };
let now = 0;

export function add(rows) {
  for (const [kind, ...values] of rows) {
    kept[kind]?.push(values);
    now = Math.max(now, values[0]);
  }
  for (const kind in kept) kept[kind] = kept[kind].filter(([time]) => time > now - WINDOW_S);
}

const tile = (label, value, className = "") =>
  element("div", { className: "card" }, element("span", { className: "quiet" }, label), element("strong", { className }, value));

function drawTiles({ eyes }) {
  const latencies = [...kept.pupil0, ...kept.pupil1].map((row) => row[4]).sort((a, b) => a - b);
  const p99 = latencies[Math.ceil(0.99 * latencies.length) - 1];
  $("#tiles").replaceChildren(
    ...eyes.flatMap(({ id, fps, fps_asked, dropped, valid_share }) => [
      tile(`${SIDES[id]} eye`, `${fps?.toFixed(0) ?? "–"} fps`, fps < 0.95 * fps_asked ? "bad" : ""),
      tile("Pupil found", `${(100 * valid_share).toFixed(0)}%`),
      tile("Dropped", dropped.toLocaleString()),
    ]),
    tile(`p99, of ${BUDGET_MS} ms`, `${p99?.toFixed(1) ?? "–"} ms`, p99 <= BUDGET_MS ? "good" : "bad"),
  );
}

// One filled series for each kind of event is far cheaper to draw than a shape for each event.
function bands(name) {
  const x = kept[name].flatMap(([start, length]) => [0, 0, length, length].map((after) => start + after - now));
  const y = kept[name].flatMap(() => [0, 1, 1, 0]);
  return { name, x, y, yaxis: "y5", mode: "none", fill: "tozeroy", fillcolor: EVENT_COLOURS[name] };
}

export function draw(status) {
  drawTiles(status);
  const inDegrees = status.eyes.every((eye) => !eye.model_problem), place = inDegrees ? "gaze" : "pupil";
  const panels = [[place, 1, "y"], [place, 2, "y2"], ["pupil", 3, "y3"], ["pupil", 4, "y4"]];
  const series = panels.flatMap(([kind, column, yaxis]) =>
    status.eyes.map(({ id }) => {
      const rows = kept[kind + id];
      return line(id, rows.map(([time]) => time - now), rows.map((row) => row[column]), { yaxis, showlegend: yaxis === "y" });
    }),
  );
  const budget = { x: [-WINDOW_S, 0], y: [BUDGET_MS, BUDGET_MS], yaxis: "y4", name: "budget", mode: "lines" };
  budget.line = { color: colour("bad"), dash: "dot", width: 1 };
  const range = inDegrees ? { range: [-32, 32] } : {};
  return plot($("#traces"), [...Object.keys(EVENT_COLOURS).map(bands), ...series, budget], {
    xaxis: axis("seconds", { range: [-WINDOW_S, 0], anchor: "y4" }),
    yaxis: axis(inDegrees ? "right, °" : "x, px", { domain: [0.72, 1], ...range }),
    yaxis2: axis(inDegrees ? "up, °" : "y, px", { domain: [0.42, 0.69], ...range }),
    yaxis3: axis("pupil, px", { domain: [0.21, 0.39] }),
    yaxis4: axis("latency, ms", { domain: [0, 0.18], rangemode: "tozero" }),
    yaxis5: { domain: [0.42, 1], range: [0, 1], visible: false, fixedrange: true },
  });
}
