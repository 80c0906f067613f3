// A table that sorts and searches, a page at a time. Items have a `key`, and perhaps an `id` to search.
// A column has a `title` and a `value` of an item, and may have a `format` (for numbers) or a `colour`.
class Table {
  static PAGE = 100;
  static ORDER = new Intl.Collator(undefined, { numeric: true });

  constructor(columns, choose, onfilter = () => {}) {
    Object.assign(this, { columns, choose, onfilter, items: [], shown: [], first: 0, direction: 1 });
    this.headers = columns.map((column) => {
      const onclick = () => this.sort(column, this.sorted === column ? -this.direction : 1);
      return element("th", { className: column.format ? "number" : "" }, element("button", { onclick }, column.title));
    });
    byId("rows").querySelector("thead").append(element("tr", {}, ...this.headers));
    byId("search").oninput = () => this.show(this.items);
    byId("earlier").onclick = () => this.turn(this.first - Table.PAGE);
    byId("later").onclick = () => this.turn(this.first + Table.PAGE);
  }

  show(items, total = this.total) {
    const plain = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
    const words = plain(byId("search").value).split(/\s+/).filter(Boolean);
    const texts = this.columns.filter((column) => !column.format);
    const matches = (item) => {
      const text = plain([item.id, ...texts.map((column) => column.value(item))].join(" "));
      return words.every((word) => text.includes(word));
    };
    Object.assign(this, { items, total, shown: words.length ? items.filter(matches) : [...items] });
    if (this.sorted) {
      const { value, format } = this.sorted;
      const compare = format ? (a, b) => a - b : Table.ORDER.compare;
      this.shown.sort((a, b) => this.direction * compare(value(a), value(b)));
    }
    this.turn(0);
    this.onfilter(this.shown);
  }

  sort(column, direction) {
    [this.sorted, this.direction] = [column, direction];
    const name = direction > 0 ? "ascending" : "descending";
    this.headers.forEach((header, n) => (header.ariaSort = this.columns[n] === column ? name : null));
    this.show(this.items);
  }

  get position() {
    return this.shown.findIndex((item) => item.key === this.marked);
  }

  // Brings the row into the table's view, and leaves the page where it is.
  mark(key) {
    this.marked = key;
    const [position, box] = [this.position, byId("rows")];
    const first = position - (position % Table.PAGE);
    if (position >= 0 && first !== this.first) this.turn(first);
    const rows = [...box.querySelector("tbody").rows];
    rows.forEach((row, n) => (row.ariaCurrent = this.first + n === position));
    const row = rows[position - this.first];
    if (row) box.scrollTop = clamp(box.scrollTop, row.offsetTop + row.offsetHeight - box.clientHeight, row.offsetTop - 48);
  }

  step(direction) {
    const next = this.position < 0 && direction < 0 ? this.shown.at(-1) : this.shown[this.position + direction];
    if (next) this.choose(next);
  }

  turn(first) {
    const [page, count] = [this.shown.slice(first, first + Table.PAGE), this.shown.length];
    const total = this.total ?? this.items.length;
    const range = count > Table.PAGE ? `${first + 1} to ${first + page.length} of ` : "";
    this.first = first;
    byId("rows").querySelector("tbody").replaceChildren(...page.map((item) => this.row(item)));
    byId("rows").scrollTop = 0;
    byId("shown").textContent = `${range}${count}${count < total ? ` matching, of ${total}` : " in all"}`;
    byId("earlier").hidden = byId("later").hidden = count <= Table.PAGE;
    byId("earlier").disabled = !first;
    byId("later").disabled = first + Table.PAGE >= count;
  }

  row(item) {
    const cells = this.columns.map(({ value, format, colour }, n) => {
      const text = format ? format(value(item)) : value(item);
      const content = n ? [text] : [element("button", {}, text)];
      if (colour) content.unshift(swatch(colour(item)));
      return element("td", { className: format ? "number" : "text" }, ...content);
    });
    return element("tr", { onclick: () => this.choose(item), ariaCurrent: item.key === this.marked }, ...cells);
  }
}

const twoDecimals = (value) => value.toFixed(2);
const PLANE_COLUMNS = ["Valence", "Arousal"].map((title, axis) => ({
  title,
  value: (item) => item.point[axis],
  format: twoDecimals,
}));
