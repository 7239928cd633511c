// Each eye's live picture, with its camera's controls; and the illuminator's.

import { $, SIDES, colour, follow, notice, onSubmit, request, sentence } from "./common.js";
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
  camera.onchange = ({ target }) => target.reportValidity() && request("camera.set", { eye, [target.name]: target.valueAsNumber });
  onSubmit(crop, ({ region }) => request("region.set", { eye, region: region.match(/\d+/g)?.map(Number) ?? null }));
  crop.onreset = () => request("region.set", { eye });

  const place = ({ offsetX, offsetY }) => [offsetX, offsetY].map((px) => (px * card.frame.width) / card.canvas.clientWidth);
  card.canvas.onpointerdown = (event) => {
    card.canvas.setPointerCapture(event.pointerId);
    card.drag = card.frame && [...place(event), ...place(event)];
  };
  card.canvas.onpointermove = (event) => card.drag?.splice(2, 2, ...place(event));
  card.canvas.onpointerup = () => {
    const drag = card.drag;
    card.drag = null;
    if (drag) (document.body.dataset.view === "patterns" ? teach : cropTo)(eye, card.frame, ...drag);
  };
  return card;
}

async function teach(eye, frame, x, y, toX, toY) {
  const radius = Math.hypot(toX - x, toY - y);
  const diameter = radius > CLICK_PX ? 2 * radius : frame.pupil?.major ?? frame.height / 7;
  await request("patterns.add", { eye, x, y, diameter });
  notice("taught");
}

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

export async function showPicture(frame) {
  const card = cards[frame.eye], { canvas, root } = card;
  const bitmap = await createImageBitmap(new Blob([Uint8Array.from(atob(frame.jpeg), (byte) => byte.charCodeAt(0))]));
  const scale = Math.max(bitmap.width, canvas.clientWidth) / frame.width;
  card.frame = frame;
  Object.assign(canvas, { width: scale * frame.width, height: scale * frame.height });
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.drawImage(bitmap, 0, 0, frame.width, frame.height);
  bitmap.close();
  pen.lineWidth = canvas.width / 320 / scale;
  drawMarks(pen, frame, card.drag);
  canvas.dataset.frames = Number(canvas.dataset.frames ?? 0) + 1;
  follow($(".crop", root).region, frame.region?.join(" "));
  if (!frame.votes) return;
  $(".votes", root).src = `data:image/jpeg;base64,${frame.votes}`;
  $(".hints", root).textContent = frame.hints.map(sentence).join(" ");
  $(".hints", root).append(frame.hints.length ? "" : card.modelHint);
  card.showPatterns(frame.patterns);
}

export function showStatus({ eyes, illuminator }) {
  for (const [id, card] of cards.entries()) {
    const eye = eyes.find((each) => each.id === id);
    card.root.hidden = !eye;
    if (!eye) continue;
    card.root.classList.toggle("lost", Boolean(eye.problem));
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

$("#illuminator").onchange = ({ target }) => request("illuminator.set", { [target.name]: target.valueAsNumber });
