// Each eye's live picture, with its camera's controls; and the illuminator's.

import { $, SIDES, act, bitmapOf, colour, follow, jpegSource, notice, onSubmit, request, sent, sentence } from "./common.js";
import { patternsOf } from "./patterns.js";

const CLICK_PX = 4;
const INK = Object.fromEntries(["good", "bad", "left", "warn"].map((name) => [name, colour(name)]));
const cards = [0, 1].map(makeCard);

function makeCard(eye) {
  const root = $("#eye").content.firstElementChild.cloneNode(true);
  const card = { root, canvas: $(".picture", root), showPatterns: patternsOf(eye, root), frame: null, drag: null };
  root.dataset.eye = eye;
  root.style.setProperty("--colour", `var(--${SIDES[eye].toLowerCase()})`);
  $("h2", root).textContent = card.canvas.ariaLabel = `${SIDES[eye]} eye`;
  $("#eyes").append(root);

  const camera = $(".camera", root), crop = $(".crop", root);
  camera.onchange = ({ target }) => sent(camera, () => target.reportValidity() && target.value && request("camera.set", { eye, [target.name]: target.valueAsNumber }));
  onSubmit(crop, ({ region }) => request("region.set", { eye, region: region.match(/\d+/g)?.map(Number) ?? null }));
  crop.region.onblur = () => sent(crop, () => {});
  crop.onreset = () => request("region.set", { eye });

  const place = ({ offsetX, offsetY }) => [offsetX, offsetY].map((px) => (px * card.frame.width) / card.canvas.clientWidth - 0.5);
  const teaching = () => document.body.dataset.view === "patterns", draft = $(".draft", root);
  card.release = () => {
    [card.drag, card.dragging, draft.hidden] = [null, false, true];
  };
  card.canvas.onpointerdown = (event) => {
    if (event.button || !card.frame) return;
    card.canvas.setPointerCapture(event.pointerId);
    [card.drag, card.dragging] = [[...place(event), ...place(event)], true];
  };
  card.canvas.onpointermove = (event) => card.dragging && card.drag.splice(2, 2, ...place(event));
  card.canvas.onpointercancel = draft.lastElementChild.onclick = card.release;
  card.canvas.onpointerup = () => {
    if (!card.dragging) return;
    const [x, y, toX, toY] = card.drag;
    card.dragging = draft.hidden = false;
    if (teaching() && Math.hypot(toX - x, toY - y) > CLICK_PX) return;
    card.release();
    if (!teaching()) cropTo(eye, card.frame, x, y, toX, toY);
  };
  draft.firstElementChild.onclick = async () => {
    const [x, y, toX, toY] = card.drag, { token, pupil } = card.frame;
    await act("teach", { eye, token, x, y, diameter: 2 * Math.hypot(toX - x, toY - y), bright: Boolean(pupil?.bright) }).finally(card.release);
    notice("taught");
  };
  return card;
}

export const held = () => cards.some((card) => card.drag);

async function cropTo(eye, { width, height }, x, y, toX, toY) {
  if (Math.hypot(toX - x, toY - y) < CLICK_PX) return;
  const within = (ends, most) => ends.map((at) => Math.round(Math.min(Math.max(at, 0), most))).sort((a, b) => a - b);
  const [left, right] = within([x, toX], width), [top, bottom] = within([y, toY], height);
  await request("region.set", { eye, region: [left, top, right - left, bottom - top] });
}

function drawMarks(pen, { pupil, window, region, width, height }, drag) {
  const stroke = (ink, dashes, trace) => {
    pen.beginPath();
    pen.setLineDash(dashes.map((length) => length * pen.lineWidth));
    pen.strokeStyle = INK[ink];
    trace();
    pen.stroke();
  };
  if (region) {
    pen.beginPath();
    pen.rect(0, 0, width, height);
    pen.rect(...region);
    pen.fillStyle = "#000a";
    pen.fill("evenodd");
  }
  pen.translate(0.5, 0.5); // pixel centres are at integers
  if (window) stroke("left", [3, 3], () => pen.rect(...window));
  if (pupil) {
    const { x, y, major, minor, angle_deg, glints } = pupil;
    stroke("good", [], () => pen.ellipse(x, y, major / 2, minor / 2, (angle_deg * Math.PI) / 180, 0, 7));
    for (const glint of glints) stroke("bad", [], () => pen.arc(...glint, 4 * pen.lineWidth, 0, 7));
  }
  if (!drag) return;
  const [x, y, toX, toY] = drag, teaching = document.body.dataset.view === "patterns";
  stroke("warn", [], () => (teaching ? pen.arc(x, y, Math.hypot(toX - x, toY - y), 0, 7) : pen.rect(x, y, toX - x, toY - y)));
}

function paint({ canvas, frame, bitmap, drag }) {
  if (!frame) return canvas.getContext("2d").reset();
  const scale = Math.max(bitmap.width, canvas.clientWidth) / frame.width;
  Object.assign(canvas, { width: scale * frame.width, height: scale * frame.height });
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.drawImage(bitmap, 0, 0, frame.width, frame.height);
  pen.lineWidth = canvas.width / 320 / scale;
  drawMarks(pen, frame, drag);
}

async function takePicture(frame) {
  const card = cards[frame.eye], { canvas, root } = card, bitmap = await bitmapOf(frame.jpeg);
  if (card.drag) return;
  card.bitmap?.close();
  Object.assign(card, { frame, bitmap });
  canvas.dataset.frames = Number(canvas.dataset.frames ?? 0) + 1;
  follow($(".crop", root).region, frame.region?.join(" "));
  if (!frame.votes) return;
  $(".votes", root).src = jpegSource(frame.votes);
  $(".hints", root).textContent = frame.hints.map(sentence).join(" ") || card.modelHint;
  card.showPatterns(frame.patterns);
}

export async function show({ status, pictures }, view) {
  for (const card of cards) {
    if (!status) [card.frame, $(".hints", card.root).textContent, $(".state", card.root).textContent] = [null, "", ""];
    if (!status || (view !== "patterns" && !card.dragging)) card.release();
    card.root.classList.toggle("lost", !status);
  }
  if (status) showStatus(status);
  await Promise.all(pictures.map(takePicture));
  if (["setup", "patterns"].includes(view)) cards.forEach(paint);
}

function showStatus({ eyes, illuminator }) {
  for (const [id, card] of cards.entries()) {
    const eye = eyes.find((each) => each.id === id);
    card.root.hidden = !eye;
    if (!eye) continue;
    card.root.classList.toggle("lost", Boolean(eye.problem || eye.ended));
    const model = eye.face_problem ?? (eye.model_problem ? "no eye model" : eye.calibrated ? "calibrated" : "not calibrated");
    const slip = eye.slip_mm > 0.2 ? ` · slipped ${eye.slip_mm.toFixed(1)} mm` : "";
    $(".state", card.root).textContent = `${eye.width ?? "–"}×${eye.height ?? "–"} · ${model}${slip}`;
    card.modelHint = eye.model_problem ? sentence(eye.model_problem) : "";
    for (const input of $(".camera", card.root).elements) {
      follow(input, eye[input.name]);
      input.disabled = (eye[input.name] ?? null) === null;
    }
  }
  $("#illuminator fieldset").disabled = !illuminator;
  $("#illuminator-note").textContent = illuminator ? illuminator.problem ?? "" : "This rig has none.";
  for (const bank of illuminator ? ["dark", "bright"] : []) follow($("#illuminator")[bank], illuminator[bank]);
}

$("#illuminator").onchange = ({ target }) => sent(target.form, () => request("illuminator.set", { [target.name]: target.valueAsNumber }));
