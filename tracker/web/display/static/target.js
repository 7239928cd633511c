// Draws what a procedure asks for, and says when it is on the screen. It decides nothing.

const target = document.getElementById("target");
const words = document.getElementById("words");
const markers = document.getElementById("markers");
const stripes = document.getElementById("stripes");
const MOST_FLASHES_HZ = 3;  // WCAG's limit, for people with photosensitive epilepsy
const ABANDONED_S = 5;  // after which a target is taken down, in case its procedure has died
const GREY = 0.376;
let socket, awaited, glide, delayed, pinned = false, shade = GREY, brightenedAt = -Infinity;

// A target's angle is right only if the page has the whole screen.
const ready = () => Boolean(document.fullscreenElement);
const say = (what) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(what));
const percent = (share) => `${100 * share}%`;

function paint(brightness) {
  if (brightness > shade) brightenedAt = performance.now();
  shade = brightness;
  document.documentElement.style.background = `hsl(0 0% ${percent(shade)})`;
}

function drift({ period, hz }) {
  const width = `${100 * period}vw`, duration = 1000 / Math.min(Math.abs(hz), MOST_FLASHES_HZ);
  stripes.style.background = `linear-gradient(90deg, #111 50%, #bbb 50%) 0 / ${width}`;
  glide = stripes.animate({ translate: ["0", hz > 0 ? width : `-${width}`] }, { duration, iterations: Infinity });
}

function clear() {
  clearTimeout(delayed);
  glide?.cancel();
  target.hidden = stripes.hidden = true;
  markers.hidden = !pinned;
  awaited = null;
}

function rest() {
  clear();
  paint(GREY);
  words.textContent = ready()
    ? "Look at the middle of each dot. Keep your head still, unless you are told to move it."
    : "Move this window to the subject's screen.\nThen press Space, or click, to fill it.";
  say({ ready: ready() });
}

function show(note) {
  const { cue, path, size, seconds, text, wait, framed } = note, brightness = note.brightness ?? GREY;
  const early = brightenedAt + 1000 / MOST_FLASHES_HZ - performance.now();
  clearTimeout(delayed);
  if (brightness > shade && early > 0) return void (delayed = setTimeout(show, early, note));
  clear();
  paint(brightness);
  markers.hidden = !(framed || pinned);
  target.hidden = !path || Boolean(note.stripes);
  stripes.hidden = !note.stripes;
  if (note.stripes) drift(note.stripes);
  words.textContent = wait ? `${text}\nThen press Space.` : text;
  if (path) {
    const places = path.map(([x, y]) => ({ left: percent(x), top: percent(1 - y) }));
    Object.assign(target.style, places[0], { width: percent(size) });
    if (places.length > 1) glide = target.animate(places, { duration: 1000 * seconds, fill: "forwards" });
  }
  awaited = wait ? cue : null;
  if (path) delayed = setTimeout(rest, 1000 * (seconds + ABANDONED_S));
  // The second callback comes once the first frame with the target has been painted.
  if (cue && !wait) requestAnimationFrame(() => requestAnimationFrame(() => say({ shown: cue })));
}

// For a scene camera. Their sizes are shares of the screen's height, and each has a white border.
async function addMarkers() {
  const { side, margin, markers: all } = await (await fetch("markers")).json();
  for (const { at: [across, up], cells } of all) {
    const canvas = markers.appendChild(Object.assign(document.createElement("canvas"), { width: cells.length, height: cells.length }));
    const shades = cells.flat().flatMap((white) => [...Array(3).fill(255 * white), 255]);
    canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(shades), cells.length), 0, 0);
    const place = (share) => `calc(${100 * margin}vh + ${share} * (100% - ${100 * (side + 2 * margin)}vh))`;
    Object.assign(canvas.style, { left: place(across), bottom: place(up), width: `${100 * side}vh`, outline: `${100 * margin}vh solid #fff` });
  }
}

function proceed() {
  if (!ready()) document.documentElement.requestFullscreen();
  else if (awaited) say({ shown: awaited });
}

function connect() {
  socket = new WebSocket(`ws://${location.host}${location.pathname}socket`);
  socket.onopen = rest;
  socket.onmessage = ({ data }) => {
    const note = JSON.parse(data);
    if (note.subject === "display.show") show(note);
    else say({ ready: ready() });
  };
  socket.onclose = () => {
    clear();
    paint(GREY);
    words.textContent = "Finished. You can close this window.";
    setTimeout(connect, 1000);
  };
}

document.addEventListener("fullscreenchange", rest);
document.addEventListener("click", proceed);
document.addEventListener("keydown", ({ key }) => [" ", "Enter"].includes(key) && proceed());
document.addEventListener("keydown", ({ key }) => key.toLowerCase() === "m" && (markers.hidden = !(pinned = !pinned)));
addMarkers();
connect();
