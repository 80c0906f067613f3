const quadrant = ({ point: [x, y] }) => (y >= 0 ? (x >= 0 ? "happy" : "angry") : x >= 0 ? "calm" : "sad");
const caption = (song) => (song.note ? `${song.name} (${song.note})` : song.name);
const explorer = new Explorer([{ title: "Song", value: caption }, ...PLANE_COLUMNS]);

function filter() {
  const [, moods] = DATA.listeners[byId("listener").selectedIndex];
  const songs = moods.map((mood) => {
    const song = DATA.items[mood.key];
    return { ...song, ...mood, colour: mood.note ? "#9a9a9a" : "#0072b2", details: song.id === song.name ? "" : song.id };
  });
  const wanted = byId("quadrant").value;
  explorer.table.show(songs.filter((song) => !wanted || quadrant(song) === wanted), songs.length);
  if (explorer.chosen) drawCourse(songs[explorer.chosen.key]);
}

// Each window is a point at its middle. A window without a mood breaks the lines.
function drawCourse(song) {
  byId("course").hidden = !song.course;
  player.onmove = () => {};
  if (!song.course) return;
  const axis = new TimeAxis(...song.span);
  const times = song.course.map(([start, end]) => (start + end) / 2);
  const edge = (n) => (times[n - 1] + times[n]) / 2 || (n ? axis.end : axis.start);
  const points = song.course.map(([, , point]) => point);
  const lines = [0, 1].map((dimension) => {
    const steps = points.map((point, n) => {
      const at = point && `${axis.share(times[n])} ${-point[dimension]}`;
      return point ? (points[n - 1] ? `L${at}` : `M${at}h0.0001`) : "";
    });
    return svg("path", { d: steps.join("") });
  });
  const gaps = points.flatMap((point, n) => (point ? [] : element("i", { style: axis.box(edge(n), edge(n + 1)) })));
  const [head, plot] = [element("b"), svg("svg", { viewBox: "0 -1 1 2", preserveAspectRatio: "none" })];
  plot.append(...lines);
  const track = element("div", { className: "course" }, ...gaps, plot, head);
  track.onclick = (event) => explorer.choose(song, axis.timeAt(event, track));
  byId("chart").replaceChildren(track, axis.ticks(byId("chart").clientWidth));
  player.onmove = (time) => (head.style.left = percent(clamp(axis.share(time), 0, 1)));
}

function svg(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

explorer.onchoose = drawCourse;
byId("listener").onchange = byId("quadrant").onchange = filter;
filter();
