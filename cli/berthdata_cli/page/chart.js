// A canvas with axes in equal units.

import { element } from "./common.js";

const MARGIN = { left: 48, right: 8, top: 8, bottom: 38 };

/** A cleared context in CSS pixels, with the canvas's width and height. */
export function cleared(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  return [context, width, height];
}

export function boundsOf(points, margin) {
  const bounds = [Infinity, Infinity, -Infinity, -Infinity];
  for (const [x, y] of points.filter(([x]) => x !== null)) {
    bounds.splice(0, 4, Math.min(bounds[0], x - margin), Math.min(bounds[1], y - margin), Math.max(bounds[2], x + margin), Math.max(bounds[3], y + margin));
  }
  return bounds;
}

export class Chart {
  /** `bounds` are left, bottom, right and top. `onPick` gets the key of whatever was clicked. */
  constructor(id, xLabel, yLabel, bounds, onPick = () => {}) {
    Object.assign(this, { xLabel, yLabel, bounds, targets: [], canvas: element("canvas", { id }) });
    this.canvas.onclick = ({ offsetX, offsetY }) => {
      const distance = ([, x, y]) => Math.hypot(x - offsetX, y - offsetY);
      const near = this.targets.filter((target) => distance(target) <= target[3]);
      if (near.length) onPick(near.reduce((a, b) => (distance(a) <= distance(b) ? a : b))[0]);
    };
  }

  begin() {
    const [context, width, height] = cleared(this.canvas);
    const [left, bottom, right, top] = this.bounds;
    const [across, down] = [width - MARGIN.left - MARGIN.right, height - MARGIN.top - MARGIN.bottom].map((size) => Math.max(size, 1));
    const scale = Math.min(across / (right - left), down / (top - bottom));
    const [x0, y0] = [(left + right) / 2 - across / scale / 2, (top + bottom) / 2 - down / scale / 2];
    Object.assign(this, { context, scale, targets: [] });
    this.at = ([x, y]) => [MARGIN.left + (x - x0) * scale, MARGIN.top + down - (y - y0) * scale];
    const unit = 10 ** Math.floor(Math.log10(50 / scale));
    const tick = unit * [1, 2, 5, 10].find((factor) => factor * unit * scale >= 50);
    const ticks = (low, size) => Array.from({ length: size / scale / tick + 1 }, (_, n) => (Math.ceil(low / tick) + n) * tick).filter((value) => value < low + size / scale);
    Object.assign(context, { fillStyle: "#93a0af", textAlign: "center" });
    for (const x of ticks(x0, across)) {
      this.line([[x, y0], [x, y0 + down / scale]], "#20272f");
      context.fillText(+x.toFixed(3), this.at([x, 0])[0], height - 24);
    }
    context.fillText(this.xLabel, MARGIN.left + across / 2, height - 7);
    context.save();
    context.rotate(-Math.PI / 2);
    context.fillText(this.yLabel, -MARGIN.top - down / 2, 13);
    context.restore();
    context.textAlign = "right";
    for (const y of ticks(y0, down)) {
      this.line([[x0, y], [x0 + across / scale, y]], "#20272f");
      context.fillText(+y.toFixed(3), MARGIN.left - 5, this.at([0, y])[1] + 4);
    }
    context.textAlign = "left";
    context.beginPath();
    context.rect(MARGIN.left, MARGIN.top, across, down);
    context.clip();
  }

  /** A null breaks the line. */
  line(points, colour, width = 1, dashes = []) {
    const { context } = this;
    context.beginPath();
    points.forEach((point, n) => point[0] !== null && context[n && points[n - 1][0] !== null ? "lineTo" : "moveTo"](...this.at(point)));
    Object.assign(context, { strokeStyle: colour, lineWidth: width }).setLineDash(dashes);
    context.stroke();
  }

  dot(point, colour, size = 3) {
    const [x, y] = this.at(point);
    this.context.fillStyle = colour;
    if (point[0] !== null) this.context.fillRect(x - size / 2, y - size / 2, size, size);
  }

  text(point, words, colour) {
    const [x, y] = this.at(point);
    this.context.fillStyle = colour;
    this.context.fillText(words, x, y - 4);
  }

  target(key, point, reach) {
    this.targets.push([key, ...this.at(point), reach]);
  }
}
