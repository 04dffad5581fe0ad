// A radar recording's stages, and when each track is in view.

import { cleared } from "./chart.js";

const STAGE_COLOURS = ["#2f5d8a", "#8a5a2f", "#4b6b3a", "#6b3a6b", "#2f7573"];
const BAND = 18, LANES = 7;

export function drawTimeline(canvas, view, step) {
  const [context, width, height] = cleared(canvas), { data } = view;
  const each = width / (data.last - data.first + 1), at = (sequence) => (sequence - data.first) * each;
  const fill = (colour, ...box) => Object.assign(context, { fillStyle: colour }).fillRect(...box);
  fill("#0d1014", 0, 0, width, height);
  const built = data.stages.filter(([frame]) => !data.starts.length || frame < data.starts[0][0]);
  [...built, ...data.starts].forEach(([frame, stage], n) => {
    const left = Math.max(at(frame / data.frames), 0);
    fill(STAGE_COLOURS[data.stageNames.indexOf(stage)] ?? "#20272f", left, 0, width, BAND);
    if (n >= built.length) fill("#ffffff", left, 0, 2, BAND);
    Object.assign(context, { fillStyle: "#dde3ea" }).fillText(stage ?? "no stage", left + 5, 13);
  });
  const ends = Array(LANES).fill(-Infinity), lane = (height - BAND - 4) / LANES;
  for (const [track, rows] of view.rowsOf) {
    const free = ends.findIndex((end) => end < data.sequence[rows[0]] - 1), own = free < 0 ? track % LANES : free;
    ends[own] = Math.max(ends[own], data.sequence[rows.at(-1)]);
    const thickness = track === view.selected ? lane - 1 : lane / 2;
    for (const row of rows) fill(view.colourOf(row), at(data.sequence[row]), BAND + 4 + own * lane, each + 0.5, thickness);
  }
  fill("#ffb454", at(step + 0.5) - 1, 0, 2, height);
}
