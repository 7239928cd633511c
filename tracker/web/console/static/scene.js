// The scene camera's picture with the gaze on it, and drawing a surface there.

import { $, bitmapOf, button, colour, notice, onChange, onSubmit, request, row } from "./common.js";

const CORNERS = ["bottom left", "bottom right", "top right", "top left"];
const canvas = $("#world"), form = $("#surface");
let frame, bitmap, corners = [];  // the picture holds still from the first corner on

function paint() {
  Object.assign(canvas, { width: bitmap?.width ?? canvas.width, height: bitmap?.height ?? canvas.height });
  if (!frame) return;
  const pen = canvas.getContext("2d"), unit = canvas.width / 400;
  pen.drawImage(bitmap, 0, 0);
  Object.assign(pen, { lineWidth: unit, font: `${10 * unit}px system-ui` });
  function outline(points, ink, label) {
    pen.strokeStyle = pen.fillStyle = colour(ink);
    pen.stroke(new Path2D(`M${points.join("L")}${points.length > 3 ? "Z" : ""}`));
    if (label) pen.fillText(label, ...points[0]);
  }
  function ring([x, y], radius, ink) {
    pen.strokeStyle = colour(ink);
    pen.beginPath();
    pen.arc(x, y, radius * unit, 0, 7);
    pen.stroke();
  }
  for (const points of Object.values(frame.markers)) outline(points, "good");
  for (const [name, points] of Object.entries(frame.surfaces)) outline(points, "left", name);
  if (frame.gaze) ring([frame.gaze[0] * canvas.width, (1 - frame.gaze[1]) * canvas.height], 8, "bad");
  if (corners.length) outline(corners, "warn");
  for (const corner of corners) ring(corner, 2, "warn");
}

const listSurfaces = onChange((surfaces) => $("#surfaces").replaceChildren(...surfaces.map(({ name, width_mm, height_mm }) =>
  row(name, `${width_mm.toFixed(0)} × ${height_mm.toFixed(0)} mm`, button("Remove", () => request("surface.remove", { name }))))));

export async function show({ status, scene }, view) {
  if (view !== "scene" || !status) corners = [];
  if (view !== "scene") return;
  const camera = status?.scene_camera, kept = camera?.rig_file ? `Surfaces are kept in ${camera.rig_file}.` : "With no rig file, surfaces last until the daemon stops.";
  const gaze = scene?.gaze ? "The red ring is the gaze." : "No gaze is shown; it needs a calibration and an open eye.";
  $("#scene-state").textContent = camera ? `${camera.fps.toFixed(0)} fps, with ${camera.markers.length} markers in view. ${gaze} ${kept}` : "";
  listSurfaces(status?.scene?.surfaces ?? []);
  $("#corner-hint").textContent = corners.length < 4 ? `To add one, click its ${CORNERS[corners.length]} corner.` : "Name it, and press Add.";
  $(".main", form).disabled = corners.length < 4;
  if (!corners.length) {
    const next = scene && (await bitmapOf(scene.jpeg));
    bitmap?.close();
    [frame, bitmap] = [scene, next];
  }
  paint();
}

canvas.onclick = ({ offsetX, offsetY }) => {
  if (frame && corners.length < 4) corners.push([offsetX, offsetY].map((px) => (px * canvas.width) / canvas.clientWidth - 0.5));
};
form.onreset = () => void (corners = []);
onSubmit(form, async ({ title, marker_mm }) => {
  await request("surface.define", { name: title, marker_mm: Number(marker_mm), corners_px: corners, markers: frame.markers });
  form.reset();
  notice(`added ${title}`);
});
