// The plane takes the new song's rating and holds no earlier ones, so a click there has one meaning.
const plane = {
  cursor: element("span", { className: "cursor", hidden: true }),
  aimed: null,
  target: null, // the item that the keys would rate

  // `veil` says why the plane takes no click. The keys aim in `area`, from the target's own point.
  offer(target, veil, area = byId("plane")) {
    Object.assign(byId("veil"), { hidden: !veil, textContent: veil });
    Object.assign(this, { target, aimed: null });
    place(area.appendChild(this.cursor), null);
  },

  aim(across, up) {
    if (!this.target) return;
    document.activeElement.blur(); // so that Enter rates
    const [x, y] = this.aimed ?? this.target.point ?? [0, 0];
    place(this.cursor, (this.aimed = [clamp(x + across), clamp(y + up)]));
  },
};

function rate(song, [valence, arousal]) {
  return session.act("rate", { item: song.key, valence: clamp(valence), arousal: clamp(arousal) });
}

byId("plane").onclick = (event) => {
  if (byId("veil").hidden && plane.target) rate(plane.target, pointOf(event, byId("plane")));
};
shortcuts.enter = () => (plane.aimed ? rate(plane.target, plane.aimed) : plane.aim(0, 0));
for (const [name, [x, y]] of Object.entries({ left: [-1, 0], right: [1, 0], up: [0, 1], down: [0, -1] })) {
  shortcuts[`arrow${name}`] = ({ shiftKey }) => plane.aim(x * (shiftKey ? 0.02 : 0.1), y * (shiftKey ? 0.02 : 0.1));
}
