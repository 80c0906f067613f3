// A map and a table of the same items. The page's own script gives the items, and may set `onchoose`.
class Explorer {
  constructor(columns) {
    const choose = (item) => this.choose(item);
    this.onchoose = () => {};
    this.map = new DotMap(byId("map"), choose);
    this.table = new Table(columns, choose, (shown) => {
      this.map.show(shown);
      this.map.mark(shown.find((item) => item.key === this.chosen?.key)?.point);
    });
    shortcuts.arrowleft = shortcuts["["] = () => this.table.step(-1);
    shortcuts.arrowright = shortcuts["]"] = () => this.table.step(1);
    player.onsource = (source) => this.tell(source.whole ? "" : "Playing an excerpt.");
    player.onfailure = ({ code, message }) => {
      const missing = code === MediaError.MEDIA_ERR_SRC_NOT_SUPPORTED;
      say(missing ? "Its file is not here, and this page holds no copy of it." : `It cannot be played: ${message}`, true);
    };
  }

  choose(item, time) {
    this.chosen = item;
    byId("name").textContent = byId("name").title = item.name;
    this.map.mark(item.point);
    this.table.mark(item.key);
    this.tell("There is no audio for it.");
    player.load(Explorer.sources(item), time);
    this.onchoose(item);
  }

  tell(remark) {
    say(`${this.chosen.details ?? ""} ${remark}`.trim());
  }

  // A whole copy is surest; the user's file is next; an excerpt is better than nothing.
  static sources({ span: [start, end], file, copies }) {
    const span = { start: start ?? undefined, end: end ?? undefined, whole: true };
    const linked = (DATA.files[file] ?? []).map((url) => ({ url, ...span }));
    return [...copies.filter((copy) => copy.whole), ...linked, ...copies.filter((copy) => !copy.whole)];
  }
}
