// Scrubbing through a recording.

import { $, act, axis, bands, colour, dated, element, jpegSource, line, onChange, plot, row } from "./common.js";

const FILMS = { "video.0": "Right eye", "video.1": "Left eye", "video.world": "Scene" };
const COLUMNS = ["Trial", "Label", "Start, s", "Length, s", "Latency, ms", "Saccade, °", "Fixations", "Blinks", "Lost, %"];
const chooser = $("#reviewed"), slider = $("#scrubber input");
let file, seeking = false;

function draw({ window_s, traces, events, marks, frames }, time) {
  const films = Object.entries(frames).map(([topic, jpeg]) =>
    element("figure", {}, jpeg ? element("img", { src: jpegSource(jpeg), alt: FILMS[topic] }) : "No frame at this time", element("figcaption", { className: "quiet" }, FILMS[topic])));
  $("#review-frames").replaceChildren(...(films.length ? films : ["This recording has no video."]));
  const series = [["x", "y"], ["y", "y2"], ["pupil", "y3"]].flatMap(([quantity, yaxis]) =>
    Object.entries(traces).map(([eye, own]) => line(Number(eye), ...own[quantity], { yaxis, showlegend: yaxis === "y" })));
  const shaded = ["saccade", "pursuit", "blink"].map((name) => bands(name, events.filter(([label]) => label === name).map(([, ...span]) => span), "y4"));
  const upright = (x, name) => ({ type: "line", yref: "paper", x0: x, x1: x, y0: 0, y1: 1, line: { color: colour(name), width: 1 } });
  // Plotly reads tags in a label, and a mark's label is anyone's text.
  const labels = marks.map(([x, text]) => ({ x, yref: "paper", y: 0.98, xanchor: "left", showarrow: false, text: text.replace(/[&<]/g, (c) => `&#${c.charCodeAt(0)};`) }));
  return plot($("#review-traces"), [...shaded, ...series], {
    xaxis: axis("seconds", { range: window_s, anchor: "y3" }),
    yaxis: axis("right, °", { domain: [0.66, 1] }),
    yaxis2: axis("up, °", { domain: [0.28, 0.62] }),
    yaxis3: axis("pupil, mm", { domain: [0, 0.24] }),
    yaxis4: { domain: [0.28, 1], range: [0, 1], visible: false, fixedrange: true },
    shapes: [...marks.map(([x]) => upright(x, "warn")), upright(time, "ink")],
    annotations: labels,
  });
}

// One request at a time, and then the newest place, so that a drag builds no backlog.
async function seek() {
  if (seeking) return;
  seeking = true;
  try {
    for (let shown; shown !== (shown = `${file} ${slider.value}`); ) {
      const time_s = slider.valueAsNumber;
      await draw(await act("review_at", { file, time_s }), time_s);
      $("#scrubber output").value = `${time_s.toFixed(2)} s`;
    }
  } finally {
    seeking = false;
  }
}

function trial(cells) {
  const go = () => seek((slider.value = cells[2]));
  return Object.assign(row(...cells.map((cell) => String(cell ?? "–"))), { tabIndex: 0, onclick: go, onkeydown: ({ key }) => key === "Enter" && go() });
}

export async function open(name) {
  $("[role=tab][data-view=review]").click();
  $("#scrubber").hidden = $("#review-frames").hidden = true;
  $("#review-about").textContent = $("#review-flaws").textContent = $("#trials").textContent = "";
  Plotly.purge($("#review-traces"));
  if (!(chooser.value = file = name)) return;
  const about = await act("review", { file });
  if (about.file !== file) return;
  $("#review-about").textContent = [`Subject ${about.subject || "unnamed"}`, about.recorded_at && dated(about.recorded_at), `${about.seconds.toFixed(1)} s`].filter(Boolean).join(" · ");
  $("#review-flaws").textContent = about.flaws.join(" ");
  const header = element("tr", { className: "quiet" }, ...COLUMNS.map((text) => element("th", {}, text)));
  $("#trials").replaceChildren(...(about.trials.length ? [header, ...about.trials.map(trial)] : [row("It has no marks or targets.")]));
  Object.assign(slider, { max: about.seconds, value: 0 });
  $("#scrubber").hidden = $("#review-frames").hidden = false;
  await seek();
}

const list = onChange(async (wanted) => {
  if (!wanted) return;
  const options = (await act("recordings")).map((each) => element("option", { selected: each.file === file }, each.file));
  chooser.replaceChildren(element("option", { value: "" }, "Choose one"), ...options);
});

export const show = ({ status, now_ns }, view) => void list(view === "review" && Boolean(now_ns), status?.recording, status?.pid);

chooser.onchange = () => open(chooser.value);
slider.oninput = seek;
