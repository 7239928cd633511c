// The views, the alarm, and the loop that asks the server for news.

import { $, SIDES, act, follow, notice, onSubmit, request, sentence } from "./common.js";
import * as eyes from "./eyes.js";
import * as health from "./health.js";
import * as procedures from "./procedures.js";
import * as recordings from "./recordings.js";

const PICTURE_MS = 1000 / 31, PLOT_MS = 125, RETRY_MS = 700;
const tabs = [...document.querySelectorAll("[role=tab]")];
let view, cursor, version;

function open(name) {
  view = document.body.dataset.view = name;
  history.replaceState(null, "", `#${name}`);
  for (const tab of tabs) tab.ariaSelected = tab.dataset.view === name;
  for (const part of document.querySelectorAll("[data-views]")) part.hidden = !part.dataset.views.includes(name);
  procedures.draw();
}

function alarm(text, offline = false) {
  Object.assign($("#alarm"), { textContent: text, hidden: !text });
  document.body.classList.toggle("offline", offline);
}

function showStatus({ status, doing, instruction, target }) {
  $("#progress").hidden = !doing;
  $("#proceed").hidden = !instruction;
  $("#doing").textContent = doing ? sentence(doing) : "";
  const [name, closed] = target ?? [];
  $("#cue").textContent = instruction ?? (SIDES[closed] ? `Close the ${SIDES[closed].toLowerCase()} eye` : name ?? "");
  $("#pulse").textContent = status?.eyes.map(({ fps }) => fps?.toFixed(0) ?? "–").join(" · ").concat(" fps") ?? "";
  if (!status) return alarm("The daemon is not answering. Start it with “gazed run”; this page will carry on. Files can be analysed meanwhile.", view !== "examine");
  const lost = status.eyes.filter((eye) => eye.problem);
  alarm(lost.map(({ id, problem }) => `${SIDES[id]} camera lost: ${problem}.`).join(" "));
  follow($("#subject").person, status.subject);
  eyes.showStatus(status);
  procedures.showStatus(status);
  recordings.showStatus(status, view === "examine");
}

function connect() {
  const socket = new WebSocket(`ws://${location.host}/live`);
  const pictures = () => ["setup", "patterns"].includes(view) && !document.hidden;
  let due = 0;
  const ask = () => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify({ cursor, version, pictures: pictures() }));
  socket.onopen = () => {
    [cursor, version] = [0, -1];
    ask();
  };
  // The next news is asked for only once this is drawn, so a slow tab just sees fewer frames.
  socket.onmessage = async ({ data }) => {
    const news = JSON.parse(data);
    cursor = news.cursor;
    try {
      showStatus(news);
      health.add(news.rows);
      if (news.outcomes) {
        version = news.outcomes.version;
        procedures.showOutcomes(news.outcomes);
      }
      if (view === "health" && news.status) await health.draw(news.status);
      await Promise.all(news.pictures.map(eyes.showPicture));
    } finally {
      due = Math.max(due + (pictures() ? PICTURE_MS : PLOT_MS), performance.now() - PICTURE_MS);
      setTimeout(ask, due - performance.now());
    }
  };
  socket.onclose = () => {
    alarm("The console has stopped. Start it with “gazed console”; this page will carry on.", true);
    setTimeout(connect, RETRY_MS);
  };
}

for (const tab of tabs) tab.onclick = () => open(tab.dataset.view);
addEventListener("keydown", ({ key, target, ctrlKey, altKey, metaKey }) => {
  if (!target.matches("input, select") && !(ctrlKey || altKey || metaKey)) tabs[Number(key) - 1]?.click();
});
onSubmit($("#subject"), async ({ person }) => {
  await request("subject.set", { id: person });
  notice(`starting afresh with ${person}`);
});
$("#cancel").onclick = () => act("cancel");
$("#proceed").onclick = () => act("proceed");
open(tabs.find((tab) => `#${tab.dataset.view}` === location.hash)?.dataset.view ?? "setup");
connect();
