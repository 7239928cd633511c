// Examining the subject or a file, the finding, and the reports so far.

import { $, act, ago, axis, dated, element, fieldsOf, jpegSource, line, onChange, onSubmit, plot, post, row, sentence } from "./common.js";
import { run } from "./targets.js";

const LARGEST_UPLOAD_BYTES = 500e6;
const QUANTITIES = { x: "right, °", pupil: "pupil, mm" };
const form = $("#examination");
const linkTo = (report) => `reports/${encodeURIComponent(report)}`;
let kinds = [], drawn;

async function drawTraces({ traces, quantity, stretch_s: [x0, x1] }) {
  const series = Object.entries(traces).map(([eye, own]) => line(Number(eye), ...own[quantity]));
  const shade = { type: "rect", yref: "paper", x0, x1, y0: 0, y1: 1, fillcolor: "#63d2a012", line: { width: 0 } };
  const layout = { xaxis: axis("seconds"), yaxis: axis(QUANTITIES[quantity]), shapes: [shade], selections: [], dragmode: "select", selectdirection: "h" };
  // Plotly lets a range be dragged out only over a series that has markers.
  series.push({ x: [x0], y: [series[0].y.find((y) => y !== null)], mode: "markers", opacity: 0, showlegend: false });
  const chart = await plot($("#examined"), series, layout);
  chart.removeAllListeners("plotly_selected");
  chart.on("plotly_selected", (event) => event?.range && act("stretch", { from: event.range.x[0], to: event.range.x[1] }));
  [$("#stretch").from.value, $("#stretch").to.value] = [x0.toFixed(2), x1.toFixed(2)];
}

function drawFinding(finding, inView) {
  Object.assign($("#finding"), { textContent: finding?.words ?? "Run an examination, or analyse a recording.", className: finding ? "" : "quiet" });
  $("#reason").textContent = finding?.details.join("\n") ?? "";
  $("#report-line").hidden = !finding;
  $("#photo").hidden = !finding?.photo;
  $("#stretch").hidden = $("#examined").hidden = !finding?.traces;
  if (finding) $("#report").href = linkTo(finding.report);
  if (finding?.photo) $("#photo").src = jpegSource(finding.photo);
  return finding?.traces && inView ? drawTraces(finding) : Plotly.purge($("#examined"));
}

async function listReports() {
  const link = (file) => element("a", { href: linkTo(file), target: "_blank" }, file.replace(/\.html$/, ""));
  $("#reports").replaceChildren(...(await act("reports")).map((each) => row(link(each.file), each.subject ?? "", each.finding ?? "", dated(1000 * each.time))));
}

function showKind() {
  const { repeats, marker } = kinds.find(({ name }) => name === form.kind.value);
  $("#repeats").hidden = !repeats;
  form.repeats.value = repeats ?? 1;
  $("#marks").hidden = form.marks.disabled = !marker;
  $("#marks span").textContent = marker ? `${sentence(marker).slice(0, -1)}, s` : "";
}

// Its further arguments change whenever the list may have.
const refresh = onChange(async (inView, reachable) => {
  if (inView && reachable) await listReports();
});

export function show({ finding, now_ns, status }, view) {
  const inView = view === "examine", when = finding?.recorded_at ? `recorded ${dated(finding.recorded_at)}, ` : "";
  $("#whose").textContent = finding
    ? `${finding.title} of ${finding.subject || "an unnamed subject"}, from ${finding.input}; ${when}analysed ${ago(finding.made_ns, now_ns)}`
    : "";
  refresh(inView, Boolean(now_ns), finding?.made_ns, status?.pid);
  if (drawn === (drawn = `${finding?.made_ns} ${inView}`)) return;
  return drawFinding(finding, inView);
}

export function fileOptions() {
  const { kind = "", mirrored = "", sides_checked = "", marks = "" } = fieldsOf(form);
  return { kind, mirrored, sides_checked, marks };
}

async function upload(files) {
  const items = files.map(({ name }) => element("li", { className: "quiet" }, `${name}: waiting`));
  $("#dropped").replaceChildren(...items);
  for (const [index, file] of files.entries()) {
    try {
      if (file.size > LARGEST_UPLOAD_BYTES) throw new Error("it is over 500 MB; use the command line");
      await post(`upload?${new URLSearchParams({ ...fileOptions(), name: file.name })}`, file);
      items[index].textContent = `${file.name}: its report is below`;
    } catch ({ message }) {
      Object.assign(items[index], { className: "bad", textContent: message.includes(file.name) ? message : `${file.name}: ${message}` });
    }
  }
}

act("examinations").then((all) => {
  kinds = all;
  form.kind.replaceChildren(...kinds.map(({ name, title }) => element("option", { value: name }, title)));
  showKind();
});
form.kind.onchange = showKind;
onSubmit(form, ({ kind, repeats }) => run("examine", { kind, repeats: Number(repeats) }));
onSubmit($("#stretch"), ({ from, to }) => act("stretch", { from: Number(from), to: Number(to) }));
$("#drop input").onchange = ({ target }) => upload([...target.files]).finally(() => (target.value = ""));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  $("[role=tab][data-view=examine]").click();
  upload([...event.dataTransfer.files]);
});
