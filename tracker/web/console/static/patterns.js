// One eye's pattern set, most used first.

import { $, SIDES, download, element, notice, request } from "./common.js";

function makeTile(eye, id) {
  const protect = element("button", {}, "Protect"), remove = element("button", {}, "Remove");
  protect.onclick = () => request("patterns.protect", { eye, id, protected: protect.ariaPressed !== "true" });
  remove.onclick = () => request("patterns.remove", { eye, id });
  const labels = [element("span"), element("span", { className: "quiet" })];
  return element("li", {}, element("canvas"), ...labels, element("div", {}, protect, remove));
}

function fill(tile, { name, uses, pixels, bright, protected: kept }) {
  const [canvas, counter, title] = tile.children;
  const side = (canvas.width = canvas.height = pixels.length);
  const shades = pixels.flat().flatMap((shade) => [...Array(3).fill(bright ? 255 - shade : shade), 255]);
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(shades), side), 0, 0);
  counter.textContent = `${uses.toLocaleString()} uses`;
  title.textContent = tile.title = name;
  const [protect, remove] = tile.querySelectorAll("button");
  Object.assign(protect, { ariaPressed: kept, textContent: kept ? "✓ Protected" : "Protect" });
  remove.hidden = kept;
}

// Returns the function that shows the set.
export function patternsOf(eye, card) {
  const list = $(".patterns", card), chooser = $("input[type=file]", card), tiles = new Map();
  $(".teach", card).onclick = () => request("patterns.add", { eye });
  $(".save", card).onclick = async () => {
    download(new Blob([JSON.stringify(await request("patterns.get", { eye }))]), `patterns-${SIDES[eye].toLowerCase()}.json`);
  };
  $(".load", card).onclick = () => chooser.click();
  chooser.onchange = async () => {
    const [file] = chooser.files;
    const set = await new Response(file).json().catch(() => null);
    chooser.value = "";
    await request("patterns.set", { eye, set });
    notice(`loaded ${file.name}`);
  };
  return (patterns) => {
    if (!list.checkVisibility()) return;
    // Tiles keep their places, and leave gaps, while someone is about to press one.
    const inUse = list.matches(":hover, :focus-within");
    for (const [id, tile] of tiles) {
      if (patterns.some((pattern) => pattern.id === id)) continue;
      tile.replaceChildren();
      if (inUse) continue;
      tile.remove();
      tiles.delete(id);
    }
    for (const pattern of patterns.sort((a, b) => b.uses - a.uses)) {
      if (!tiles.get(pattern.id)?.firstChild) tiles.get(pattern.id)?.remove();
      if (!tiles.get(pattern.id)?.isConnected) tiles.set(pattern.id, list.appendChild(makeTile(eye, pattern.id)));
      if (!inUse) list.append(tiles.get(pattern.id));
      fill(tiles.get(pattern.id), pattern);
    }
  };
}
