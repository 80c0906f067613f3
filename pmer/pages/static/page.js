"use strict";

const byId = (id) => document.getElementById(id);
const plane = byId("plane");
const player = byId("player");
const clamp = (value) => Math.max(-1, Math.min(1, value));
const MAP_MILLISECONDS = 500;

let state = null;
let revisited = null; // the item of an earlier rating that is being heard again
let cursor = null;
let drag = null;
let busy = false;
let mapShown = [];
let mapFrame = 0;

const subject = () => state.rated.find((each) => each.item === revisited) ?? state.current;

function say(text, problem = false) {
  byId("status").textContent = text;
  byId("status").classList.toggle("problem", problem);
}

// The server answers only once the change is on disk.
async function send(action, body, confirmation) {
  if (busy) return;
  busy = true;
  try {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    const response = await fetch(action, body && options);
    const answer = await response.json();
    if (!response.ok) throw new RangeError(answer.error);
    [state, revisited, cursor] = [answer, null, null];
    say(confirmation);
    moveMap(state.map);
  } catch (error) {
    const stopped = "pmer is not answering. Start it again, and open the address that it prints.";
    say(`Not saved: ${error instanceof RangeError ? error.message : stopped}`, true);
  } finally {
    busy = false;
    if (state) render();
  }
}

function rate(song, [valence, arousal]) {
  const saved = `Saved ${song.name}: valence ${valence.toFixed(2)}, arousal ${arousal.toFixed(2)}`;
  send("rate", { item: song.item, valence, arousal }, saved);
}

function revisit(song) {
  revisited = song?.item ?? null;
  cursor = song ? [song.valence, song.arousal] : null;
  player.currentTime = 0;
  render();
  play();
}

function play() {
  // Browsers refuse to play before the first click or key.
  if (subject()) player.play().catch(() => {});
}

function render() {
  const song = subject();
  byId("name").textContent = song ? song.name : "That was the last song. Thank you.";
  byId("progress").textContent = `${state.listener}: ${state.count} of ${state.total} rated`;
  byId("skip").disabled = !state.current || revisited !== null;
  byId("undo").disabled = !state.can_undo;
  byId("back").hidden = revisited === null;
  for (const part of document.querySelectorAll(".feedback")) part.hidden = state.study;
  byId("rated").replaceChildren(...state.rated.map(dot));
  byId("cursor").setAttribute("visibility", cursor ? "visible" : "hidden");
  if (cursor) byId("cursor").setAttribute("transform", `translate(${cursor[0]} ${-cursor[1]})`);
  if (!song) {
    player.removeAttribute("src");
    player.load();
  } else if (player.getAttribute("src") !== `audio/${song.item}`) {
    player.src = `audio/${song.item}`;
    play();
  }
}

function dot(song) {
  const circle = document.createElementNS(plane.namespaceURI, "circle");
  circle.setAttribute("r", 0.028);
  circle.classList.toggle("chosen", song.item === revisited);
  place(circle, [song.valence, song.arousal]);
  circle.appendChild(document.createElementNS(plane.namespaceURI, "title")).textContent = song.name;
  circle.addEventListener("pointerdown", (event) => {
    drag = { song, circle, x: event.clientX, y: event.clientY, moved: false };
    circle.setPointerCapture(event.pointerId);
  });
  return circle;
}

function place(circle, [valence, arousal]) {
  circle.setAttribute("cx", valence);
  circle.setAttribute("cy", -arousal);
}

function pointOf(event) {
  const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(plane.getScreenCTM().inverse());
  return [clamp(point.x), clamp(-point.y)];
}

function moveMap(target) {
  const context = byId("map").getContext("2d");
  const [before, began] = [mapShown, performance.now()];
  const radius = target.length > 1000 ? 0.007 : 0.016;
  cancelAnimationFrame(mapFrame);
  const draw = () => {
    const share = Math.min(1, (performance.now() - began) / MAP_MILLISECONDS);
    mapShown = target.map((to, n) => to?.map((end, axis) => end + (1 - share) * ((before[n] ?? to)[axis] - end)));
    context.setTransform(400, 0, 0, -400, 456, 456);
    context.clearRect(-1.2, -1.2, 2.4, 2.4);
    [context.lineWidth, context.strokeStyle, context.fillStyle] = [0.005, "#ccc", "#009e7390"];
    for (const [x, y] of [[-1, -1], [-1, 0], [0, -1], [0, 0]]) context.strokeRect(x, y, 1, 1);
    for (const point of mapShown.filter(Boolean)) {
      context.beginPath();
      context.arc(point[0], point[1], radius, 0, 2 * Math.PI);
      context.fill();
    }
    if (share < 1) mapFrame = requestAnimationFrame(draw);
  };
  draw();
}

function aim(across, up) {
  const [valence, arousal] = cursor ?? [0, 0];
  cursor = [clamp(valence + across), clamp(arousal + up)];
  render();
}

function step(direction) {
  const songs = [...state.rated, null];
  const at = songs.findIndex((song) => (song?.item ?? null) === revisited);
  revisit(songs.at((at + direction) % songs.length));
}

byId("area").addEventListener("click", (event) => {
  // The second click of a double click would rate a song that nobody has heard.
  if (state && subject() && event.detail < 2) rate(subject(), pointOf(event));
});
plane.addEventListener("pointermove", (event) => {
  if (!drag) return;
  drag.moved ||= Math.hypot(event.clientX - drag.x, event.clientY - drag.y) > 4;
  if (drag.moved) place(drag.circle, pointOf(event));
});
plane.addEventListener("pointerup", (event) => {
  if (drag?.moved) rate(drag.song, pointOf(event));
  else if (drag) revisit(drag.song);
  drag = null;
});
byId("back").addEventListener("click", () => revisit(null));
byId("skip").addEventListener("click", () => send("skip", { item: state.current.item }, "Skipped"));
byId("undo").addEventListener("click", () => send("undo", {}, "Undone"));
player.addEventListener("error", () => say("This song cannot be played: skip it.", true));

document.addEventListener("keydown", (event) => {
  const activates = event.key === " " || (event.key === "Enter" && !cursor);
  const belongsToControl = activates && event.target.matches("button, audio");
  if (!state || event.ctrlKey || event.metaKey || event.altKey || belongsToControl) return;
  const size = event.shiftKey ? 0.02 : 0.1;
  const action = {
    arrowleft: () => aim(-size, 0),
    arrowright: () => aim(size, 0),
    arrowup: () => aim(0, size),
    arrowdown: () => aim(0, -size),
    enter: () => (cursor && subject() ? rate(subject(), cursor) : aim(0, 0)),
    " ": () => (player.paused ? play() : player.pause()),
    s: () => byId("skip").click(),
    u: () => byId("undo").click(),
    escape: () => revisit(null),
    "[": () => step(-1),
    "]": () => step(1),
  }[event.key.toLowerCase()];
  if (action) event.preventDefault();
  if (action && (!event.repeat || event.key.startsWith("Arrow"))) action();
});

send("state", undefined, "");
