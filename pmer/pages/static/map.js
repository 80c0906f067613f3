// Points are [x, y] on -1 to 1, with y upward.
function pointOf(event, area) {
  const box = area.getBoundingClientRect();
  return [(2 * (event.clientX - box.left)) / box.width - 1, 1 - (2 * (event.clientY - box.top)) / box.height];
}

function place(marker, point) {
  marker.hidden = !point;
  if (point) Object.assign(marker.style, { left: percent((1 + point[0]) / 2), top: percent((1 - point[1]) / 2) });
}

// Dots on a canvas. Each has a `key`, a `name`, a `colour`, and may be `outlined`.
// One without a `point` is left out.
class DotMap {
  static EXTENT = 1.06; // the canvas overhangs the area, so that dots on its edge are whole
  static REACH = 22; // pixels: half a fingertip
  static GLIDE = 500; // milliseconds

  constructor(area, choose) {
    this.area = area;
    this.dots = [];
    this.canvas = area.appendChild(element("canvas"));
    this.ring = area.appendChild(element("span", { className: "ring", hidden: true }));
    this.canvas.onclick = (event) => {
      const dot = this.nearest(event);
      if (dot) choose(dot);
    };
    this.canvas.onmousemove = (event) => {
      const dot = this.nearest(event);
      this.canvas.title = dot?.name ?? "";
      this.canvas.style.cursor = dot ? "pointer" : "";
    };
    new ResizeObserver(() => this.draw()).observe(area);
  }

  // Dots that were there before glide to their new places.
  show(dots) {
    this.origins = new Map(this.dots.map((dot) => [dot.key, dot.point]));
    this.dots = dots.filter((dot) => dot.point);
    const still = matchMedia("(prefers-reduced-motion)").matches || !this.origins.size;
    this.arrival = still ? 0 : performance.now() + DotMap.GLIDE;
    this.draw();
  }

  mark(point) {
    place(this.ring, point);
  }

  nearest(event) {
    const [x, y] = pointOf(event, this.area);
    let [best, least] = [null, (2 * DotMap.REACH) / this.area.clientWidth];
    for (const dot of this.dots) {
      const distance = Math.hypot(dot.point[0] - x, dot.point[1] - y);
      if (distance <= least) [best, least] = [dot, distance];
    }
    return best;
  }

  draw() {
    const pixels = (this.canvas.width = this.canvas.height = Math.round(this.canvas.clientWidth * devicePixelRatio));
    const [context, scale] = [this.canvas.getContext("2d"), pixels / 2 / DotMap.EXTENT];
    const remaining = clamp((this.arrival - performance.now()) / DotMap.GLIDE, 0, 1) || 0;
    const radius = (clamp(110 / Math.sqrt(this.dots.length), 2, 6) * devicePixelRatio) / scale;
    context.setTransform(scale, 0, 0, -scale, pixels / 2, pixels / 2);
    Object.assign(context, { globalAlpha: 0.75, lineWidth: (2 * devicePixelRatio) / scale });
    for (const { key, point, colour, outlined } of this.dots) {
      const origin = this.origins.get(key) ?? point;
      const [x, y] = point.map((end, axis) => end + remaining * (origin[axis] - end));
      context.fillStyle = colour;
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.fill();
      if (outlined) context.stroke();
    }
    cancelAnimationFrame(this.frame);
    if (remaining) this.frame = requestAnimationFrame(() => this.draw());
  }
}
