// A berthing from above, with its fitted hull.

import { Chart, boundsOf } from "./chart.js";
import { $, clock, element, readings, request } from "./common.js";

const COLOURS = ["#5aa9ff", "#ffb454", "#4cd07d"];

export class BerthingView {
  constructor(name, data) {
    Object.assign(this, { name, data });
    const bounds = boundsOf([[0, 0], ...data.outlines.flat()], 15);
    this.chart = new Chart("map", "x, along the quay (m)", "y, towards the water (m)", bounds);
    $("views").replaceChildren(this.chart.canvas);
  }

  fetch(index) {
    const query = { name: this.name, build: this.data.build, index };
    return Promise.all([request("step", query), this.data.metres && request("image", query)]);
  }

  draw(step, [{ forecast }, image]) {
    const { chart, data } = this, outline = data.outlines[step];
    chart.begin();
    if (image) {
      const size = data.metres * chart.scale;
      Object.assign(chart.context, { imageSmoothingEnabled: false }).drawImage(image, ...chart.at([-data.metres / 2, data.metres / 2]), size, size);
    }
    chart.line([[-1e4, 0], [1e4, 0]], "#93a0af", 2);
    COLOURS.forEach((colour, point) => {
      const path = data.points.map((state) => state[point]);
      chart.line(path, `${colour}55`);
      chart.line(path.slice(0, step + 1), colour, 2);
      chart.line(forecast[point] ?? [], colour, 2, [5, 4]);
    });
    chart.line([...outline, outline[0]], "#ffffff", 2);
    $("panel").replaceChildren(
      readings(Object.entries(data.readings).map(([name, values]) => [name, values[step]])),
      element("p", { className: "quiet" }, "Bow in blue, midships in orange, stern in green. A submission's forecast is dashed."),
    );
    return `${clock(data.times[step])} of ${clock(data.times.at(-1))}`;
  }
}
