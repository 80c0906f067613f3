const DRAG_PIXELS = { mouse: 4, pen: 8, touch: 12 }; // a tap is never quite still
const { map, table, mark } = feedback([{ title: "Song", value: (song) => song.name }, ...PLANE_COLUMNS]);
const pins = byId("map").appendChild(element("div"));

// An earlier rating: a click plays it, and a drag moves it by as much as the pointer moved.
function pin(song) {
  const button = element("button", { className: "pin", title: song.name, tabIndex: -1 });
  let [down, moved] = [null, null];
  place(button, song.point);
  button.onpointerdown = (event) => {
    [down, moved] = [event.button ? null : event, null];
    button.setPointerCapture(event.pointerId);
  };
  button.onpointermove = (event) => {
    if (!down || (!moved && Math.hypot(event.x - down.x, event.y - down.y) < DRAG_PIXELS[event.pointerType])) return;
    const [from, to] = [down, event].map((each) => pointOf(each, byId("map")));
    place(button, (moved = song.point.map((value, axis) => clamp(value + to[axis] - from[axis]))));
  };
  button.onpointerup = () => {
    if (down && moved) rate(song, moved);
    else if (down) session.revisit(song);
    down = null;
  };
  button.onpointercancel = () => {
    down = null;
    place(button, song.point);
  };
  return button;
}

session.onstate = (state) => {
  const guesses = state.map.map((point, key) => ({ key, point, name: DATA.names[key], colour: "#7fbfa9" }));
  map.show(guesses);
  pins.replaceChildren(...state.answers.map(pin));
  table.show(state.answers);
};
session.onsubject = (song) => {
  mark();
  if (!session.revisited) return plane.offer(song, "");
  plane.offer(song, "You are hearing a song from the map. Click here to go back to the new one.", byId("map"));
};
byId("veil").onclick = (event) => {
  event.stopPropagation();
  session.revisit(null);
};
session.start();
