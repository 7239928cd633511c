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
addEventListener("unhandledrejection", ({ reason }) => notice(reason.message, "bad"));

export async function post(path, body) {
  const response = await fetch(path, { method: "POST", body });
  if (response.status === 400) throw new Error((await response.json()).error);
  if (!response.ok) throw new Error("the console failed; its terminal says why");
  return response.headers.get("content-type") === "application/zip" ? response.blob() : (await response.json()).result;
}
export const act = (action, fields = {}) => post(`do/${action}`, JSON.stringify(fields));
export const request = (name, fields) => act("request", { name, fields });

export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle(fieldsOf(form));
  });
}

// Follows the daemon when its value changes, and otherwise leaves what is being typed alone.
export function follow(input, value) {
  if (input.dataset.followed !== String(value)) input.value = value ?? "";
  input.dataset.followed = value;
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export const axis = (text, more = {}) => ({
  title: { text, standoff: 6 }, gridcolor: colour("line"), zeroline: false, fixedrange: true, ...more,
});
export const line = (eye, x, y, more = {}) => ({
  x, y, mode: "lines", name: `${SIDES[eye]} eye`, line: { width: 1.3, color: colour(SIDES[eye].toLowerCase()) }, ...more,
});

export function plot(where, series, layout) {
  const look = {
    paper_bgcolor: "transparent", plot_bgcolor: "transparent", hovermode: false,
    font: { color: colour("quiet"), family: "system-ui, sans-serif", size: 12 },
    margin: { l: 58, r: 16, t: 30, b: 42 }, legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
  };
  return Plotly.react(where, series, { ...look, ...layout }, { displayModeBar: false, responsive: true });
}
