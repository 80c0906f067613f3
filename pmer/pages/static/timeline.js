// A stretch of time laid across an element's width.
class TimeAxis {
  static STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600]; // seconds
  static TICK_PIXELS = 64;

  constructor(start, end) {
    Object.assign(this, { start, end });
  }

  share(time) {
    return (time - this.start) / (this.end - this.start);
  }

  box(start, end) {
    return { left: percent(this.share(start)), width: percent(this.share(end) - this.share(start)) };
  }

  timeAt(event, area) {
    return this.start + ((1 + pointOf(event, area)[0]) / 2) * (this.end - this.start);
  }

  ticks(pixels) {
    const room = ((this.end - this.start) * TimeAxis.TICK_PIXELS) / pixels;
    const step = TimeAxis.STEPS.find((each) => each >= room) ?? TimeAxis.STEPS.at(-1);
    const ticks = element("div", { className: "ticks" });
    for (let time = step * Math.ceil(this.start / step); time < this.end - room / 2; time += step) {
      ticks.append(element("span", { style: { left: percent(this.share(time)) } }, clock(time)));
    }
    return ticks;
  }
}
