// A voyage on the fairway, among the others.

import { Chart, boundsOf } from "./chart.js";
import { $, clock, element, readings } from "./common.js";

export class VoyageView {
  constructor(name, data, page) {
    Object.assign(this, { name, data, overview: page.overview });
    const bounds = boundsOf([...data.path, ...page.overview.traffic.flatMap(([, path]) => path)], 0.5);
    this.chart = new Chart("map", "East (km)", "North (km)", bounds, page.open);
    $("views").replaceChildren(this.chart.canvas);
  }

  fetch() {}

  draw(step) {
    const { chart, data, overview } = this;
    chart.begin();
    for (const ring of overview.fairway) chart.line(ring, "#93a0af");
    for (const [name, path] of overview.traffic) {
      chart.line(path, "#5aa9ff30");
      for (const place of path) chart.target(name, place, 12);
    }
    chart.line(data.path, "#ffb45488", 2);
    chart.line(data.path.slice(0, step + 1), "#ffb454", 3);
    chart.line(data.predicted, "#ff5c5c", 2, [5, 4]);
    chart.dot(data.predicted[step], "#ff5c5c", 9);
    chart.dot(data.path[step], "#ffffff", 9);
    $("panel").replaceChildren(
      readings([...Object.entries(data.ship), ...Object.entries(data.readings).map(([name, values]) => [name, values[step]])]),
      element("p", { className: "quiet" }, "Click another voyage to open it. A submission's prediction is red."),
    );
    return `${clock(data.times[step])} of ${clock(data.times.at(-1))}`;
  }
}
