// The loop that asks for the state of things. Each panel is drawn from that, and keeps none of it.

import * as calibration from "./calibration.js";
import { $, act, sentence } from "./common.js";
import * as examination from "./examination.js";
import * as eyes from "./eyes.js";
import * as health from "./health.js";
import * as recordings from "./recordings.js";
import * as review from "./review.js";
import * as scene from "./scene.js";
import * as subject from "./subject.js";

const PICTURE_MS = 1000 / 31, PLOT_MS = 125, RETRY_MS = 700, SILENT_MS = 2500;
const PANELS = [subject, eyes, health, calibration, examination, recordings, review, scene];
const NOTHING = { status: null, rows: [], pictures: [], calibration: [], attempt: null, finding: null };
const tabs = [...document.querySelectorAll("[role=tab]")];
let view;

function open(name) {
  view = document.body.dataset.view = name;
  history.replaceState(null, "", `#${name}`);
  for (const tab of tabs) tab.ariaSelected = tab.dataset.view === name;
  for (const part of document.querySelectorAll("[data-views]")) part.hidden = !part.dataset.views.includes(name);
}

function show(state) {
  const { status, alarms, progress } = state;
  Object.assign($("#alarm"), { textContent: alarms.map(sentence).join("\n"), hidden: !alarms.length });
  for (const part of document.querySelectorAll(".live")) part.inert = !status;
  $("[data-view=scene][role=tab]").hidden = !status?.scene;
  $("#pulse").textContent = status?.eyes.map(({ fps }) => fps?.toFixed(0) ?? "–").join(" · ").concat(" fps") ?? "";
  $("#progress").hidden = !progress;
  $("#proceed").hidden = !progress?.may_go_on;
  $("#cancel").hidden = !progress?.may_stop;
  $("#doing").textContent = progress ? sentence(progress.doing) : "";
  $("#cue").textContent = progress?.cue ?? "";
  return Promise.all(PANELS.map((panel) => panel.show(state, view)));
}

function connect() {
  const socket = new WebSocket(`ws://${location.host}/live`);
  let due = 0, cursor = 0, finding = null, watchdog;
  const pictures = () => ["setup", "patterns"].includes(view) && !document.hidden && !eyes.held();
  const lose = (why) => show({ ...NOTHING, alarms: [why] });
  function ask() {
    if (socket.readyState !== WebSocket.OPEN) return;
    watchdog = setTimeout(lose, SILENT_MS, "the console is not answering, so nothing here is live");
    socket.send(JSON.stringify({ cursor, finding_ns: finding?.made_ns, pictures: pictures(), scene: view === "scene" && !document.hidden }));
  }
  socket.onopen = ask;
  // The next news is asked for only once this is drawn, so a slow tab just sees fewer frames.
  socket.onmessage = async ({ data }) => {
    clearTimeout(watchdog);
    const news = JSON.parse(data);
    cursor = news.cursor;
    if (news.finding?.made_ns !== finding?.made_ns) finding = news.finding;
    try {
      await show({ ...news, finding });
    } finally {
      due = Math.max(due + (pictures() || view === "scene" ? PICTURE_MS : PLOT_MS), performance.now() - PICTURE_MS);
      setTimeout(ask, due - performance.now());
    }
  };
  socket.onclose = () => {
    clearTimeout(watchdog);
    lose("the console has stopped; start it with “gazed console”, and this page will carry on");
    setTimeout(connect, RETRY_MS);
  };
}

for (const tab of tabs) tab.onclick = () => open(tab.dataset.view);
addEventListener("keydown", ({ key, target, ctrlKey, altKey, metaKey }) => {
  const tab = tabs[Number(key) - 1];
  if (tab && !tab.hidden && !target.matches("input, select") && !(ctrlKey || altKey || metaKey)) tab.click();
});
$("#cancel").onclick = () => act("cancel");
$("#proceed").onclick = () => act("proceed");
open(tabs.find((tab) => `#${tab.dataset.view}` === location.hash)?.dataset.view ?? "setup");
connect();
