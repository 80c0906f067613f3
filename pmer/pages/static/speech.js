const DOUBTFUL = 0.6; // confidence
const MOMENTS = 10;

const clips = DATA.items.map((clip, key) => {
  const { name, colour } = DATA.groups[clip.group];
  const odds = (clip.probabilities ?? [])
    .map((share, n) => [share, DATA.groups[n].name])
    .filter(([share]) => share >= 0.05)
    .sort(([a], [b]) => b - a)
    .map(([share, label]) => `${label} ${twoDecimals(share)}`);
  const details = clip.outlined ? `${name}: your label.` : `${odds.join(", ") || `Cluster ${name}`}.`;
  return { ...clip, key, colour, label: name, details };
});
const voices = [...new Set(clips.map((clip) => clip.voice))].filter(Boolean).sort(Table.ORDER.compare);
const confidence = { title: "Confidence", value: (clip) => clip.confidence, format: twoDecimals };
const explorer = new Explorer([
  { title: "Clip", value: (clip) => clip.name },
  { title: clips[0]?.probabilities ? "Emotion" : "Cluster", value: (clip) => clip.label, colour: (clip) => clip.colour },
  confidence,
  ...(voices.length > 1 ? [{ title: "Voice", value: (clip) => clip.voice }] : []),
]);

// Filters

const isPressed = (button) => button.ariaPressed === "true";
const groupButtons = DATA.groups.map(({ name, colour, typical }, group) => {
  const count = clips.filter((clip) => clip.group === group).length;
  const button = element("button", { ariaPressed: false, onclick: () => toggle(button) }, swatch(colour), `${name}: ${count}`);
  const players = typical.map((key) => {
    const title = `Play ${clips[key].name}`;
    return element("button", { title, ariaLabel: title, onclick: () => explorer.choose(clips[key]) }, "▶\ufe0e");
  });
  byId("groups").append(element("div", {}, button, ...players));
  return button;
});

function filter() {
  const [chosen, voice] = [groupButtons.map(isPressed), byId("voice").value];
  const [every, limit] = [!chosen.includes(true), isPressed(byId("doubtful")) ? DOUBTFUL : Infinity];
  const passes = (clip) => (every || chosen[clip.group]) && (!voice || clip.voice === voice) && clip.confidence < limit;
  explorer.table.show(clips.filter(passes), clips.length);
}

function toggle(button) {
  button.ariaPressed = !isPressed(button);
  filter();
}

byId("voice").append(...voices.map((voice) => new Option(voice, voice)));
Object.assign(byId("voice"), { hidden: voices.length < 2, onchange: filter });
Object.assign(byId("doubtful"), {
  textContent: `Doubtful: ${clips.filter((clip) => clip.confidence < DOUBTFUL).length}`,
  title: `Confidence below ${DOUBTFUL}`,
  onclick: () => {
    explorer.table.sort(confidence, 1);
    toggle(byId("doubtful"));
  },
});
filter();

// Long recordings

const describe = (turn) => [clock(turn.span[0]), turn.voice, turn.label].filter(Boolean).join(" · ");

function lane(voice, turns, axis) {
  const bars = turns.map((turn) => {
    const style = { ...axis.box(...turn.span), height: percent(0.2 + 0.8 * turn.strength), background: turn.colour };
    return element("i", { style, title: describe(turn), ariaCurrent: turn === explorer.chosen });
  });
  const track = element("div", { className: "lane" }, ...bars);
  track.onclick = (event) => {
    const time = axis.timeAt(event, track);
    const distance = ({ span: [start, end] }) => Math.max(start - time, time - end);
    explorer.choose(turns.reduce((best, turn) => (distance(turn) < distance(best) ? turn : best)));
  };
  return element("div", {}, element("span", { className: "voice" }, voice), track);
}

const shownTurns = () => DATA.recordings[byId("recording").selectedIndex].turns.map((key) => clips[key]);

function drawTimeline() {
  const [turns, timeline, view] = [shownTurns(), byId("timeline"), byId("timeline").parentElement];
  const axis = new TimeAxis(0, turns.reduce((end, turn) => Math.max(end, turn.span[1]), 0));
  const middle = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
  const lanes = [...Map.groupBy(turns, (turn) => turn.voice)].map(([voice, own]) => lane(voice, own, axis));
  timeline.style.width = percent(2 ** byId("zoom").value);
  timeline.replaceChildren(...lanes, axis.ticks(timeline.clientWidth));
  view.scrollLeft = middle * view.scrollWidth - view.clientWidth / 2;
}

function openRecording() {
  const emotional = shownTurns().filter((turn) => turn.strength > 0 && turn.label !== "neutral");
  const moments = emotional.sort((a, b) => b.strength - a.strength).slice(0, MOMENTS);
  const entries = moments.map((turn) => {
    const text = `${describe(turn)} · ${twoDecimals(turn.strength)}`;
    return element("li", {}, element("button", { onclick: () => explorer.choose(turn) }, swatch(turn.colour), text));
  });
  byId("moments").replaceChildren(...(entries.length ? entries : ["Every turn is neutral."]));
  drawTimeline();
}

if (DATA.recordings.length) {
  byId("recording").onchange = openRecording;
  byId("zoom").oninput = window.onresize = drawTimeline;
  explorer.onchoose = ({ key }) => {
    const [select, number] = [byId("recording"), DATA.recordings.findIndex(({ turns }) => turns.includes(key))];
    if (number < 0 || number === select.selectedIndex) return drawTimeline();
    select.selectedIndex = number;
    openRecording();
  };
  openRecording();
}
