// Scrolling traces, and the figures that say whether the stream is well.

import { $, SIDES, axis, bands, colour, element, line, plot } from "./common.js";

const WINDOW_S = 8, BUDGET_MS = 20, LONGEST_STEP = 2.5;  // sample periods that a line may span
const kept = { pupil0: [], pupil1: [], gaze0: [], gaze1: [], saccade: [], blink: [] };

const tile = (label, value, className = "") =>
  element("div", { className: "card" }, element("span", { className: "quiet" }, label), element("strong", { className }, value));

function tiles({ id, fps, fps_asked, dropped, valid_share, latency_ms, problem, ended }) {
  const side = `${SIDES[id]} eye`, p99 = problem || ended ? undefined : latency_ms?.p99;
  return [
    tile(`${side}: frame rate, last second`, `${fps?.toFixed(0) ?? "–"} fps`, fps < 0.95 * fps_asked ? "bad" : ""),
    tile(`${side}: pupil found, last second`, valid_share === null ? "–" : `${(100 * valid_share).toFixed(0)}%`),
    tile(`${side}: frames dropped since the start`, dropped.toLocaleString()),
    tile(`${side}: latency p99, last second`, p99 === undefined ? "no frames" : `${p99.toFixed(1)} of ${BUDGET_MS} ms`, p99 <= BUDGET_MS ? "good" : "bad"),
  ];
}

// With a break wherever samples are missing.
function broken(rows, column, period, now) {
  const points = rows.flatMap((row, at) => [...(row[0] - rows[at - 1]?.[0] > LONGEST_STEP * period ? [[null, null]] : []), [row[0] - now, row[column]]]);
  return [points.map(([x]) => x), points.map(([, y]) => y)];
}

export function show({ status, rows, now_ns }, view) {
  const now = now_ns / 1e9, from = status ? Math.max(now - WINDOW_S, status.subject_since_ns / 1e9) : Infinity;
  for (const [kind, ...values] of rows) kept[kind]?.push(values);
  for (const kind in kept) kept[kind] = kept[kind].filter(([time]) => time > from);
  if (view !== "health") return;
  const eyes = status?.eyes ?? [];
  $("#tiles").replaceChildren(...eyes.flatMap(tiles));
  const inDegrees = eyes.every((eye) => !eye.model_problem), place = inDegrees ? "gaze" : "pupil";
  const series = [[place, 1, "y"], [place, 2, "y2"], ["pupil", 3, "y3"], ["pupil", 4, "y4"]].flatMap(([kind, column, yaxis]) =>
    eyes.map(({ id, fps_asked, fps }) => line(id, ...broken(kept[kind + id], column, 1 / (fps_asked || fps || 30), now), { yaxis, showlegend: yaxis === "y" })));
  const shaded = ["saccade", "blink"].map((name) => bands(name, kept[name].map(([start, length]) => [start - now, length]), "y5"));
  const budget = { x: [-WINDOW_S, 0], y: [BUDGET_MS, BUDGET_MS], yaxis: "y4", name: "budget", mode: "lines" };
  budget.line = { color: colour("bad"), dash: "dot", width: 1 };
  const range = inDegrees ? { range: [-32, 32] } : {};
  return plot($("#traces"), [...shaded, ...series, budget], {
    xaxis: axis("seconds before now", { range: [-WINDOW_S, 0], anchor: "y4" }),
    yaxis: axis(inDegrees ? "right, °" : "x, px", { domain: [0.72, 1], ...range }),
    yaxis2: axis(inDegrees ? "up, °" : "y, px", { domain: [0.42, 0.69], ...range }),
    yaxis3: axis("pupil, px", { domain: [0.21, 0.39] }),
    yaxis4: axis("latency, ms", { domain: [0, 0.18], rangemode: "tozero" }),
    yaxis5: { domain: [0.42, 1], range: [0, 1], visible: false, fixedrange: true },
  });
}
