const DIGITS = "1234567890";
const { map, table, mark } = feedback([
  { title: "Clip", value: (clip) => clip.name },
  { title: "Label", value: (clip) => clip.word, colour: (clip) => clip.colour },
  { title: "By", value: (clip) => clip.by },
]);
const clusterRows = [];
let clips = []; // by key; null for one that was skipped as unusable
let naming = null; // the cluster that the next word goes to, in place of the clip being heard

const membersOf = (cluster) => clips.filter((clip) => clip?.cluster === cluster);
const unheard = (cluster) => membersOf(cluster).filter((clip) => clip.by !== "ear");

function give(word) {
  if (naming !== null) return session.act("name_cluster", { cluster: naming, word });
  return session.subject && session.act("label", { item: session.subject.key, word });
}

function ask(cluster) {
  const { words } = session.state;
  naming = cluster !== null && unheard(cluster).length ? cluster : null;
  byId("prompt").textContent = session.revisited ? "Label the clip that you chose:" : "Which emotion do you hear?";
  if (naming !== null) byId("prompt").textContent = `Name all ${unheard(naming).length} in “${words[naming].name}” as:`;
  byId("prompt").classList.toggle("problem", naming !== null);
  clusterRows.forEach((row, n) => (row.nameAll.ariaPressed = n === naming));
}

// Each press of ▶ plays the next member, from the surest down.
function addWord({ name, colour }, cluster) {
  const digit = DIGITS[cluster];
  const key = digit ? [element("kbd", {}, digit), " "] : [];
  const onclick = () => give(name);
  byId("words").append(element("button", { className: "one-line", title: name, onclick }, ...key, swatch(colour), name));
  if (digit) shortcuts[digit] = onclick;

  let played = 0;
  const hear = () => {
    const members = membersOf(cluster).sort((a, b) => b.confidence - a.confidence);
    session.revisit(members[played++ % members.length]);
  };
  const toggleNaming = () => {
    const wanted = naming === cluster ? null : cluster;
    if (!session.subject) hear();
    ask(wanted);
  };
  const row = {
    bar: element("div", { className: "bar", style: { background: colour } }),
    count: element("span"),
    hear: element("button", { ariaLabel: `Hear ${name}`, onclick: hear }, "▶\ufe0e"),
    nameAll: element("button", { ariaLabel: `Name all in ${name}`, onclick: toggleNaming }, "Name all"),
  };
  byId("clusters").append(element("div", {}, element("span", { className: "one-line" }, name), ...Object.values(row)));
  clusterRows.push(row);
}

session.onstate = ({ words, answers, current, clips: columns }) => {
  const [before, answerOf] = [clips, new Map(answers.map((answer) => [answer.key, answer]))];
  clips = columns.map((values, key) => {
    if (!values) return null;
    const [[cluster, point, confidence], answer] = [values, answerOf.get(key)];
    const { colour } = words[cluster];
    return { key, name: DATA.names[key], cluster, point, confidence, colour, outlined: Boolean(answer), ...answer };
  });
  while (clusterRows.length < words.length) addWord(words[clusterRows.length], clusterRows.length);
  const sizes = words.map((_, cluster) => membersOf(cluster).length);
  clusterRows.forEach((row, cluster) => {
    row.bar.style.width = percent(sizes[cluster] / Math.max(...sizes));
    row.count.textContent = sizes[cluster];
    row.hear.disabled = !sizes[cluster];
    row.nameAll.disabled = !unheard(cluster).length;
  });
  const moved = before.filter((clip) => clip && !clips[clip.key].by && clip.cluster !== clips[clip.key].cluster).length;
  byId("settling").textContent = before.length ? `Unlabelled clips that the last step moved to another cluster: ${moved}.` : "";
  map.show(clips.filter((clip) => clip && clip.key !== current?.key)); // so that its guess cannot sway the label
  table.show(answers.map(({ key }) => clips[key]).reverse());
};
session.onsubject = () => {
  mark();
  ask(null);
};

byId("new").onsubmit = async (event) => {
  event.preventDefault();
  if (!(await give(byId("word").value))) return;
  byId("word").value = "";
  byId("word").blur();
};
shortcuts.n = () => byId("word").focus();
shortcuts.c = () => session.subject && ask(naming === null ? clips[session.subject.key].cluster : null);
session.start();
