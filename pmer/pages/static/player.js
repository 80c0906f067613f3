// The page's one audio element. A sound is a list of sources, tried in turn. Each has a `url`, and
// may have a `start` and an `end` in the recording, and the `offset` in it at which the file begins.
const player = {
  audio: byId("audio"),
  sources: [],
  onsource: () => {},
  onfailure: () => {},
  onmove: () => {},

  load(sources, time) {
    [this.sources, this.wanted] = [sources, time];
    const [source] = sources;
    if (source) this.audio.src = source.url;
    else this.audio.removeAttribute("src");
    this.audio.load();
    byId("play").disabled = !source;
    this.show();
    if (!source) return;
    const { start = 0, end = Infinity } = source;
    this.seek(time >= start && time < end ? time : start);
    this.onsource(source);
    this.play();
  },

  get span() {
    const { start = 0, offset = 0, end = offset + (this.audio.duration || 0) } = this.sources[0] ?? {};
    return [start, end];
  },

  get time() {
    return this.audio.currentTime + (this.sources[0]?.offset ?? 0);
  },

  seek(time) {
    this.audio.currentTime = time - (this.sources[0]?.offset ?? 0);
  },

  play() {
    this.audio.play().catch(() => {}); // browsers refuse before the first click or key
  },

  toggle() {
    if (!this.sources.length) return;
    if (this.audio.error) return this.load(this.sources);
    if (!this.audio.paused) return this.audio.pause();
    if (this.time >= this.span[1]) this.seek(this.span[0]);
    this.play();
  },

  show() {
    const [start, end] = this.span;
    const elapsed = clamp(this.time - start, 0, Math.max(0, end - start));
    const known = end > start && Number.isFinite(end);
    byId("play").textContent = this.audio.paused || this.audio.error ? "Play" : "Pause";
    byId("position").value = known ? elapsed / (end - start) : 0;
    byId("clock").textContent = known ? `${clock(elapsed)} / ${clock(end - start)}` : "";
    this.onmove(this.time);
  },
};

for (const name of ["play", "pause", "timeupdate", "durationchange", "error"]) {
  player.audio.addEventListener(name, () => player.show());
}
player.audio.addEventListener("error", () => {
  if (player.sources.length > 1) player.load(player.sources.slice(1), player.wanted);
  else player.onfailure(player.audio.error);
});
// timeupdate comes four times a second, which would let the next speaker's first word through.
setInterval(() => player.time >= player.sources[0]?.end && player.audio.pause(), 25);

byId("position").addEventListener("input", (event) => {
  const [start, end] = player.span;
  player.seek(start + event.target.value * (end - start));
});
byId("play").onclick = shortcuts[" "] = () => player.toggle();
