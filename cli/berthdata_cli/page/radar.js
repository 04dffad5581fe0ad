// A radar recording: its video, both views, and the tools that mark tracks and stages.

import { Chart, cleared } from "./chart.js";
import { $, clock, element, request, say } from "./common.js";
import { drawTimeline } from "./timeline.js";

const RADAR_COLOURS = ["#5aa9ff", "#ffb454", "#d68cff", "#4fd8d0", "#f0e664", "#ff8fa3"];
const LABEL_COLOURS = { 1: "#4cd07d", 0: "#8794a3", "-1": "#ffffff" };
const LABEL_NAMES = { 1: " dock", 0: " no dock", "-1": "" };
const WRONG = "#ff5c5c", TRAIL = 30, IMAGES_KEPT = 40;
const hiddenRadars = new Set();

export class RadarView {
  keys = "Up, down or a click: pick a track. D: dock. X: no dock. C: clear. R: the rest are no dock. 1 to 5: a stage starts here (0: remove). Z: undo.";
  actions = {
    arrowup: () => this.pickNext(-1),
    arrowdown: () => this.pickNext(1),
    d: () => this.mark(this.selected, 1),
    x: () => this.mark(this.selected, 0),
    c: () => this.mark(this.selected, -1),
    r: () => this.markRest(),
    z: () => this.change(() => ({ undo: true })),
    ...Object.fromEntries([0, 1, 2, 3, 4, 5].map((number) => [number, () => this.markStage(this.data.stageNames[number - 1] ?? null)])),
  };

  constructor(name, data, page) {
    Object.assign(this, { name, data, page, saving: Promise.resolve(), rowsOf: new Map(), images: new Map() });
    data.track.forEach((track, row) => (this.rowsOf.get(track) ?? this.rowsOf.set(track, []).get(track)).push(row));
    const [low, high] = data.bounds, pick = (track) => this.pick(track);
    this.charts = [
      [new Chart("side", "Side view: Y, along the boresight (m)", "X, up (m)", [low[1], low[0], high[1], high[0]], pick), ([x, y]) => [y, x]],
      [new Chart("top", "Top view: Z, across the ship (m)", "Y, along the boresight (m)", [low[2], low[1], high[2], high[1]], pick), ([, y, z]) => [z, y]],
    ];
    this.video = data.hasImages ? element("canvas", { id: "video" }) : null;
    $("views").className = "radar";
    $("views").replaceChildren(...(this.video ? [this.video] : []), ...this.charts.map(([chart]) => chart.canvas));
    Object.assign($("timeline"), { hidden: false }).onclick = ({ offsetX, target }) =>
      page.seek(Math.floor(data.first + (offsetX / target.clientWidth) * (data.last - data.first + 1)));
    this.addTools();
  }

  addTools() {
    const radars = this.data.radars.map((radar, code) => {
      const onchange = () => (hiddenRadars.delete(radar) || hiddenRadars.add(radar), this.page.draw());
      const label = element("label", {}, element("input", { type: "checkbox", checked: !hiddenRadars.has(radar), onchange }), radar);
      label.style.color = RADAR_COLOURS[code % RADAR_COLOURS.length];
      return label;
    });
    const stage = element("select", { id: "stage", ariaLabel: "Stage" }, ...this.data.stageNames.map((name) => element("option", {}, name)));
    const stageTools = [
      stage,
      element("button", { onclick: () => this.markStage(stage.value) }, "Starts here"),
      element("button", { onclick: () => this.markStage(null) }, "Remove start"),
    ];
    this.undo = element("button", { id: "undo", onclick: this.actions.z }, "Undo");
    $("tools").replaceChildren(...radars, ...(this.data.stageNames.length ? stageTools : []), this.undo);
    this.table = element("table", { id: "tracks" });
    $("panel").replaceChildren(
      element("h3", {}, "Tracks in view"),
      this.table,
      element("button", { onclick: this.actions.r }, "Mark the rest as no dock"),
      element("p", { className: "quiet" }, "A mark covers the whole track, and is saved at once. Only marked tracks get a label at the next build."),
    );
  }

  labelOf = (row) => (this.data.marked[row] < 0 ? this.data.published[row] : this.data.marked[row]);
  isWrong = (row) => this.labelOf(row) >= 0 && this.data.predicted[row] === 1 - this.labelOf(row);
  colourOf = (row) => (this.isWrong(row) ? WRONG : LABEL_COLOURS[this.labelOf(row)]);

  /** `share` is how much of the sequence has played. */
  fetch(step, share) {
    const { frames, build, lastFrame } = this.data, query = { name: this.name, build };
    const frame = Math.min(step * frames + Math.min(Math.floor(share * frames), frames - 1), lastFrame);
    if (this.fetched?.[0] !== step) this.fetched = [step, request("step", { ...query, index: step })];
    return Promise.all([this.fetched[1], this.video && this.image(frame), frame]);
  }

  image(frame) {
    const image = this.images.get(frame) ?? request("image", { name: this.name, build: this.data.build, index: frame }).catch((error) => error.message);
    this.images.delete(frame);
    this.images.set(frame, image);
    if (this.images.size > IMAGES_KEPT) this.images.delete(this.images.keys().next().value);
    return image;
  }

  /** While the user looks, decode the next steps' frames: with large video each takes longer than a step may. */
  async readAhead(step) {
    const way = Math.sign(step - (this.shown ?? -1)) || 1, { frames, lastFrame, first, last } = this.data;
    this.shown = step;
    await new Promise((resume) => setTimeout(resume, 20));
    for (const next of [step + way, step + 2 * way, step - way]) {
      if (this.page.step() === step && next >= first && next <= last) await this.image(Math.min((next + 1) * frames - 1, lastFrame));
    }
  }

  draw(step, [{ points, radars, firstRow, boxes }, image, frame]) {
    const { data } = this;
    this.rows = boxes.map((_, n) => firstRow + n);
    for (const [chart, flat] of this.charts) {
      chart.begin();
      points.forEach((point, n) => hiddenRadars.has(data.radars[radars[n]]) || chart.dot(flat(point), RADAR_COLOURS[radars[n] % RADAR_COLOURS.length]));
      this.rows.forEach((row, n) => {
        const [[left, bottom], [right, top]] = boxes[n].map(flat), track = data.track[row], colour = this.colourOf(row);
        const trail = this.rowsOf.get(track).filter((other) => other <= row).slice(-TRAIL);
        chart.line(trail.map((other) => flat(data.centroids[other])), colour);
        chart.line([[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]], colour, track === this.selected ? 3 : 1);
        const guess = data.predicted[row] < 0 ? "" : `, predicted${LABEL_NAMES[data.predicted[row]]}`;
        chart.text([left, top], `${track}${LABEL_NAMES[this.labelOf(row)]}${guess}`, colour);
        chart.target(track, [(left + right) / 2, (top + bottom) / 2], (Math.hypot(right - left, top - bottom) / 2) * chart.scale + 14);
      });
    }
    if (this.video) this.drawVideo(image);
    if (this.video && !this.page.isPlaying()) this.readAhead(step);
    this.listTracks();
    this.undo.disabled = !data.changes;
    drawTimeline($("timeline"), this, step);
    return `${clock(step * data.seconds)} of ${clock(data.last * data.seconds)}, MRS ${step}, frame ${frame}`;
  }

  /** `image` may be the reason why there is none. */
  drawVideo(image) {
    const [context, width, height] = cleared(this.video);
    if (!image?.width) return Object.assign(context, { fillStyle: "#93a0af" }).fillText(image ?? "No video frame", 12, 24, width - 24);
    const scale = Math.min(width / image.width, height / image.height);
    context.drawImage(image, (width - image.width * scale) / 2, (height - image.height * scale) / 2, image.width * scale, image.height * scale);
  }

  listTracks() {
    // Buttons that were replaced between a press and its release would miss the click.
    const state = JSON.stringify([this.selected, this.rows.map((row) => [this.data.track[row], this.labelOf(row), this.data.marked[row]])]);
    if (state === this.listed) return;
    this.listed = state;
    this.table.replaceChildren(...this.rows.map((row) => {
      const track = this.data.track[row];
      const button = (label, className, words) =>
        element("td", {}, element("button", { className, ariaPressed: String(this.labelOf(row) === label), onclick: () => this.mark(track, label) }, words));
      const cell = element("td", { onclick: () => this.pick(track) }, `Track ${track}`);
      const line = element("tr", { className: track === this.selected ? "selected" : "" }, cell, button(1, "dock", "Dock"), button(0, "", "No dock"), button(-1, "", "Clear"));
      Object.assign(line.lastChild.firstChild, { disabled: this.data.marked[row] < 0, ariaPressed: null });
      line.dataset.track = track;
      return line;
    }));
  }

  pick(track) {
    this.selected = track;
    this.page.draw();
  }

  pickNext(by) {
    const tracks = this.rows.map((row) => this.data.track[row]), at = tracks.indexOf(this.selected);
    if (tracks.length) this.pick(tracks.at(at < 0 ? Math.min(by, 0) : (at + by) % tracks.length));
  }

  mark(track, label) {
    if (track === undefined) return say("Pick a track first: click it, or press the down arrow.", true);
    this.selected = track;
    this.change(() => ({ tracks: [track], label }));
  }

  /** A track that a rebuild left partly marked is for the user to settle. */
  markRest() {
    this.change(() => {
      const tracks = [...this.rowsOf].filter(([, rows]) => rows.every((row) => this.labelOf(row) < 0)).map(([track]) => track);
      return tracks.length && { tracks, label: 0 };
    });
  }

  /** With no stage, removes the latest start up to here. */
  markStage(stage) {
    const here = this.page.step() * this.data.frames;
    this.change(() => {
      const frame = stage ? here : this.data.starts.findLast(([start]) => start < here + this.data.frames)?.[0];
      return frame !== undefined && { frame, stage };
    });
  }

  /** Changes go one at a time, and each is worked out once those before it are saved. */
  change(describe) {
    say("Saving");
    this.saving = this.saving.then(async () => {
      const change = describe();
      if (change) Object.assign(this.data, await request("change", { name: this.name, build: this.data.build }, change));
      await this.page.draw();
      say(change ? `Saved: ${this.data.changes} in this recording` : "Nothing to change");
    }).catch((error) => say(error.message, true));
  }
}
