// What rating and labelling share. The page's own script sets `onstate` and `onsubject`, and starts.
const HEARTBEAT = 1000; // milliseconds between signs of life
const PATIENCE = 2500; // and how long one may take
const DOUBLE_CLICK = { milliseconds: 500, pixels: 30 };

const session = {
  state: null,
  revisited: null, // an item that is being heard in place of the new one
  busy: false,
  onstate: () => {},
  onsubject: () => {},

  get subject() {
    return this.revisited ?? this.state?.current;
  },

  start() {
    this.request("state");
    heartbeat();
  },

  // The server answers only once the change is on disk, and refuses a page that is out of date.
  act(action, body = {}) {
    if (!this.state) return;
    const content = JSON.stringify({ ...body, version: this.state.version });
    return this.request(action, { method: "POST", headers: { "Content-Type": "application/json" }, body: content });
  },

  // No time limit: a suspended pmer saves the answer when it is resumed.
  async request(action, options) {
    if (this.busy) return;
    this.busy = true;
    if (options) say("Saving…");
    const answer = await fetch(action, options)
      .then((response) => response.json())
      .catch(() => ({ error: "pmer is not answering." }));
    this.busy = false;
    this.update(answer.state ?? this.state);
    say(answer.error ? `Not saved: ${answer.error}` : answer.message, Boolean(answer.error));
    return !answer.error;
  },

  update(state) {
    if (!(this.state = state)) return;
    byId("progress").textContent = state.progress;
    byId("ending").textContent = state.ending;
    byId("unskip").hidden = !state.skipped;
    for (const name of ["undo", "redo"]) {
      Object.assign(byId(name), { disabled: !state[name], title: state[name] ?? "" });
    }
    this.onstate(state);
    this.revisit(null);
  },

  revisit(item) {
    if (!this.state) return;
    this.revisited = item;
    const { subject, state } = this;
    byId("name").textContent = byId("name").title = subject?.name ?? (state.skipped ? "Not finished" : "Finished");
    byId("skip").disabled = Boolean(item) || !subject;
    byId("question").style.visibility = subject ? "" : "hidden"; // it keeps its room
    byId("end").hidden = Boolean(subject);
    const url = subject && `audio/${subject.key}`;
    if (item || url !== player.sources[0]?.url) player.load(url ? [{ url }] : []);
    this.onsubject(subject);
  },
};

async function isOnline() {
  const answer = await fetch("alive", { signal: AbortSignal.timeout(PATIENCE) }).catch(() => null);
  const [online, wasOnline] = [Boolean(answer?.ok), byId("offline").hidden];
  byId("offline").hidden = online;
  if (online && !wasOnline && player.audio.error) player.load(player.sources);
  return online;
}

async function heartbeat() {
  await isOnline();
  setTimeout(heartbeat, HEARTBEAT);
}

player.onfailure = async () => {
  if (await isOnline()) say("This recording cannot be played: skip it.", true);
};

// The second half of a double click or tap would act on an item that nobody has heard.
let lastClick = null;
document.addEventListener(
  "click",
  (event) => {
    if (!event.detail || !event.target.closest("#question, #end, #skip, #undo, #redo, #remove")) return;
    const soon = event.timeStamp - lastClick?.timeStamp < DOUBLE_CLICK.milliseconds;
    const near = Math.hypot(event.x - lastClick?.x, event.y - lastClick?.y) < DOUBLE_CLICK.pixels;
    if (event.detail < 2 && !(soon && near)) return void (lastClick = event);
    event.target.closest("button")?.blur();
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

byId("skip").onclick = () => session.act("skip", { item: session.subject.key });
for (const name of ["undo", "redo", "unskip"]) byId(name).onclick = () => session.act(name);
for (const [key, id] of Object.entries({ s: "skip", u: "undo", r: "redo", delete: "remove", backspace: "remove" })) {
  shortcuts[key] = () => byId(id)?.click();
}

// The map and the list of earlier answers, which a study does without.
function feedback(columns) {
  const answerTo = (item) => session.state.answers.find((answer) => answer.key === item?.key);
  const revisit = (item) => session.revisit(item);
  const [map, table] = [new DotMap(byId("map"), revisit), new Table(columns, revisit)];
  byId("back").onclick = shortcuts.escape = () => session.revisit(null);
  byId("remove").onclick = () => session.act("remove", { item: session.revisited.key });
  shortcuts["["] = () => table.step(-1);
  shortcuts["]"] = () => table.step(1);
  const mark = () => {
    map.mark(session.revisited?.point);
    table.mark(session.revisited?.key);
    byId("back").disabled = !session.revisited;
    byId("remove").disabled = !answerTo(session.revisited);
  };
  return { map, table, mark };
}
