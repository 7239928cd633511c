// Draws what a procedure asks for, and says when it is on the screen. It decides nothing.

const target = document.getElementById("target");
const words = document.getElementById("words");
let socket, awaited, glide;

// A target's angle is right only if the page has the whole screen.
const ready = () => Boolean(document.fullscreenElement);
const say = (what) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(what));
const percent = (share) => `${100 * share}%`;

function rest() {
  target.hidden = true;
  awaited = null;
  words.textContent = ready()
    ? "Keep your head still, and look at the middle of each dot."
    : "Move this window to the subject's screen.\nThen press Space, or click, to fill it.";
  say({ ready: ready() });
}

function show({ cue, path, size, seconds, text, wait }) {
  glide?.cancel();
  target.hidden = !path;
  words.textContent = wait ? `${text}\nThen press Space.` : text;
  if (path) {
    const places = path.map(([x, y]) => ({ left: percent(x), top: percent(1 - y) }));
    Object.assign(target.style, places[0], { width: percent(size) });
    if (places.length > 1) glide = target.animate(places, { duration: 1000 * seconds, fill: "forwards" });
  }
  awaited = wait ? cue : null;
  // The second callback comes once the first frame with the target has been painted.
  if (!wait) requestAnimationFrame(() => requestAnimationFrame(() => say({ shown: cue })));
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
    target.hidden = true;
    words.textContent = "Finished. You can close this window.";
    setTimeout(connect, 1000);
  };
}

document.addEventListener("fullscreenchange", rest);
document.addEventListener("click", proceed);
document.addEventListener("keydown", ({ key }) => [" ", "Enter"].includes(key) && proceed());
connect();
