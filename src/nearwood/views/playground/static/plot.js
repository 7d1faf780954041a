// Draws what the server sends: regions, marks and points. It knows nothing of any model.

import { state } from "./state.js";

const INK = "#1f2933";
const SOFT = "#56626f";
const MARGIN = 28;
const STAR = Array.from({ length: 10 }, (_, i) => {
  const [radius, angle] = [i % 2 ? 0.45 : 1, (i * Math.PI) / 5];
  return [radius * Math.sin(angle), radius * Math.cos(angle)];
});

/** A few round numbers between low and high. */
function ticks(low, high, most) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((digit) => digit * power).find((size) => size >= rough);
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count }, (_, i) => Number(((first + i) * step).toPrecision(14)));
}

export class Plot {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    new ResizeObserver(() => this.picture && this.draw(this.picture)).observe(canvas);
  }

  toPixels([x, y]) {
    const [left, right, bottom, top] = this.picture.view;
    return [
      MARGIN + ((x - left) / (right - left)) * this.width,
      ((top - y) / (top - bottom)) * this.height,
    ];
  }

  /** The place at these pixels, kept inside the view and rounded to about a thousandth of it. */
  toPlace([across, down]) {
    const [left, right, bottom, top] = this.picture.view;
    const between = (low, high, share) => {
      const value = low + (high - low) * Math.min(1, Math.max(0, share));
      const decimals = Math.ceil(2.7 - Math.log10(high - low));
      return Number(value.toFixed(Math.min(100, Math.max(0, decimals))));
    };
    return [
      between(left, right, (across - MARGIN) / this.width),
      between(bottom, top, 1 - down / this.height),
    ];
  }

  contains([across, down]) {
    return across >= MARGIN && down <= this.height;
  }

  /** `picture` has a view and axes, and may have regions, marks, points, their looks and a star. */
  draw(picture) {
    this.picture = picture;
    const { canvas, pen } = this;
    const { clientWidth, clientHeight } = canvas;
    [this.width, this.height] = [clientWidth - MARGIN, clientHeight - MARGIN];
    canvas.width = Math.round(clientWidth * devicePixelRatio);
    canvas.height = Math.round(clientHeight * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineJoin = "round";
    this.drawAxes();
    pen.beginPath();
    pen.rect(MARGIN, 0, this.width, this.height);
    pen.clip();
    if (picture.regions) this.drawRegions(picture.regions);
    const marks = picture.marks ?? [];
    marks.filter(({ kind }) => kind === "area").forEach((mark) => this.drawMark(mark));
    this.drawPoints();
    marks.filter(({ kind }) => kind !== "area").forEach((mark) => this.drawMark(mark));
    if (picture.star) this.drawShape(picture.star, STAR, 3 + this.width / 70, "white", INK, 1.3);
  }

  drawAxes() {
    const { pen, width, height } = this;
    const { view, axes } = this.picture;
    pen.strokeStyle = "#d9dee4";
    pen.strokeRect(MARGIN + 0.5, 0.5, width - 1, height - 1);
    Object.assign(pen, { font: "10.5px system-ui, sans-serif", textAlign: "center", fillStyle: SOFT });
    const label = (low, high, length, name, tickLine, nameLine) => {
      const room = Math.max(high, -low) >= 1e4 ? 70 : 36;
      for (const tick of ticks(low, high, Math.max(2, length / room))) {
        const along = ((tick - low) / (high - low)) * length;
        const half = pen.measureText(tick).width / 2;
        if (along + half <= length) pen.fillText(tick, along, tickLine);
      }
      pen.fillText(name, length / 2, nameLine, length);
    };
    pen.save();
    pen.translate(MARGIN, height);
    label(view[0], view[1], width, axes[0], 12, 25);
    pen.rotate(-Math.PI / 2);
    label(view[2], view[3], height, axes[1], -4, -18);
    pen.restore();
  }

  drawRegions({ image, border }) {
    const { pen, width, height } = this;
    const placed = new Path2D();
    placed.addPath(border, new DOMMatrix([width, 0, 0, height, MARGIN, 0]));
    pen.drawImage(image, MARGIN, 0, width, height);
    Object.assign(pen, { strokeStyle: SOFT, lineWidth: 1, lineCap: "round" }).stroke(placed);
  }

  /** A point's `count` is how often it is in a sample: none leaves it hollow, more enlarges it. */
  drawPoints() {
    const { points = [], counts, active } = this.picture;
    const radius = this.width * Math.min(0.018, Math.max(0.009, 0.17 / Math.sqrt(points.length)));
    this.radius = Math.min(radius, 5);
    points.forEach((point, i) => {
      const { colour, outline } = state.palette[point[2]];
      const count = counts?.[i] ?? 1;
      this.pen.globalAlpha = active && !active[i] ? 0.25 : 1;
      if (count) this.drawShape(point, outline, this.radius * Math.sqrt(count), colour, "white", 0.5);
      else this.drawShape(point, outline, this.radius * 0.8, "white", colour, 1);
    });
    this.pen.globalAlpha = 1;
  }

  drawShape(place, outline, radius, fillStyle, strokeStyle, lineWidth) {
    const [x, y] = this.toPixels(place);
    const pen = Object.assign(this.pen, { fillStyle, strokeStyle, lineWidth });
    pen.beginPath();
    for (const [right, up] of outline) pen.lineTo(x + radius * right, y - radius * up);
    pen.closePath();
    pen.fill();
    pen.stroke();
  }

  drawMark({ kind, places, label, width, opacity }) {
    const colour = label === null ? INK : state.palette[label].colour;
    const pen = Object.assign(this.pen, { fillStyle: colour, strokeStyle: colour });
    Object.assign(pen, { lineWidth: width, globalAlpha: opacity });
    pen.beginPath();
    for (const [x, y] of places.map((place) => this.toPixels(place))) {
      if (kind === "line" || kind === "area") {
        pen.lineTo(x, y);
      } else {
        const radius = kind === "rings" ? this.radius + 2 : width;
        pen.moveTo(x + radius, y);
        pen.arc(x, y, radius, 0, 2 * Math.PI);
      }
    }
    if (kind === "area" || kind === "dots") pen.fill();
    else pen.stroke();
    pen.globalAlpha = 1;
  }
}
