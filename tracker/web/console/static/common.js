// What every view needs: the server, the notice line, and building elements from plain text.

export const SIDES = ["Right", "Left"];
export const $ = (selector, within = document) => within.querySelector(selector);
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;
export const fieldsOf = (form) => Object.fromEntries(new FormData(form));

// Children that are strings become text nodes, so nothing a user typed is ever parsed as HTML.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

let noticeTimer;
export function notice(text, kind = "good") {
  Object.assign($("#notice"), { textContent: sentence(text), className: kind, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("#notice").hidden = true), kind === "bad" ? 12000 : 4000);
}
// A refusal is the operator's to read. Any other error is the page's own, and is logged too.
class Refusal extends Error {}
addEventListener("unhandledrejection", (event) => {
  notice(event.reason.message, "bad");
  if (event.reason instanceof Refusal) event.preventDefault();
});

export async function post(path, body) {
  const response = await fetch(path, { method: "POST", body });
  if (response.status === 400) throw new Refusal((await response.json()).error);
  if (!response.ok) throw new Error("the console failed; its terminal says why");
  return response.headers.has("x-name") ? response : (await response.json()).result;
}
export const act = (action, fields = {}) => post(`do/${action}`, JSON.stringify(fields));
export const request = (name, fields) => act("request", { name, fields });

// A double click is one press, even if another button has moved under the pointer meanwhile.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

// A form is not sent again until its last sending is over.
export function onSubmit(form, handle) {
  let sending = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (sending) return;
    sending = true;
    await sent(form, () => handle(fieldsOf(form))).finally(() => (sending = false));
  });
}

// An input shows the daemon's value, except while it has an edit that has not been sent.
addEventListener("input", ({ target }) => "follows" in target.dataset && target.classList.add("edited"));
export function follow(input, value) {
  input.dataset.follows = "";
  if (!input.classList.contains("edited") && input.value !== String(value ?? "")) input.value = value ?? "";
}
export async function sent(form, send) {
  try {
    await send();
  } finally {
    for (const input of form.querySelectorAll(".edited")) input.classList.remove("edited");
  }
}

// Wraps `draw` so that it runs only when its arguments differ from the last time's.
export function onChange(draw) {
  let last;
  return (...state) => last !== (last = JSON.stringify(state)) && draw(...state);
}

export function confirmed(question) {
  const dialog = $("#question");
  $("p", dialog).textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(Boolean(dialog.returnValue))));
}

export function ago(thenNs, nowNs) {
  const minutes = Math.floor((nowNs - thenNs) / 60e9);
  return minutes < 1 ? "just now" : minutes < 120 ? `${minutes} min ago` : `${Math.floor(minutes / 60)} h ago`;
}
export const dated = (when) => new Date(when).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
export const jpegSource = (base64) => `data:image/jpeg;base64,${base64}`;
export const bitmapOf = (base64) => createImageBitmap(new Blob([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))]));
export const button = (label, onclick) => element("button", { onclick, type: "button" }, label);
export const row = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, ...[cell].flat())));

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export const axis = (text, more = {}) => ({
  title: { text, standoff: 6 }, gridcolor: colour("line"), zeroline: false, fixedrange: true, ...more,
});
export const line = (eye, x, y, more = {}) => ({
  x, y, mode: "lines", name: `${SIDES[eye] ?? "The"} eye`, line: { width: 1.3, color: colour(SIDES[eye]?.toLowerCase() ?? "good") }, ...more,
});

// One filled series for each kind of event is far cheaper to draw than a shape for each event.
const EVENT_COLOURS = { saccade: "#63d2a026", blink: "#ff807733", pursuit: "#6cb6ff1c" };
export function bands(name, spans, yaxis) {
  const x = spans.flatMap(([start, length]) => [start, start, start + length, start + length]);
  return { name, x, y: spans.flatMap(() => [0, 1, 1, 0]), yaxis, mode: "none", fill: "tozeroy", fillcolor: EVENT_COLOURS[name] };
}

export function plot(where, series, layout) {
  const look = {
    paper_bgcolor: "transparent", plot_bgcolor: "transparent", hovermode: false,
    font: { color: colour("quiet"), family: "system-ui, sans-serif", size: 12 },
    margin: { l: 58, r: 16, t: 30, b: 42 }, legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
  };
  return Plotly.react(where, series, { ...look, ...layout }, { displayModeBar: false, responsive: true });
}
