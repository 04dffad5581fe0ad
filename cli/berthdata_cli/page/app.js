// The list, the clock and the keyboard. Each source has a view that draws, and may add tools.

import { $, element, request, say } from "./common.js";
import { BerthingView } from "./berthing.js";
import { RadarView } from "./radar.js";
import { VoyageView } from "./voyage.js";

const VIEWS = { rbad: RadarView, lidar: BerthingView, ais: VoyageView };
const MOST_LISTED = 2000;
let index, view, opening, mistake = -1, position = 0, isPlaying = false, isDrawing = false, isStale = false;
const overview = await request("overview");

/** What a view may ask of the page. */
const page = {
  overview,
  open,
  seek,
  draw,
  isPlaying: () => isPlaying,
  step: () => Math.floor(position),
};

function list() {
  const wanted = $("filter").value.toLowerCase();
  const found = index.groups.filter((group) => group.join(" ").toLowerCase().includes(wanted));
  const options = found.slice(0, MOST_LISTED).map(([name, note]) => element("option", { value: name, title: note }, `${name} (${note})`));
  if (found.length > MOST_LISTED) options.push(element("option", { disabled: true }, `${found.length - MOST_LISTED} more: use the filter`));
  $("groups").replaceChildren(...options);
  $("groups").value = view?.name;
}

function show(loaded) {
  [index, mistake] = [loaded, -1];
  document.title = $("title").textContent = `${index.title}${index.simulated ? " (simulated)" : ""}`;
  $("mistakes").hidden = !index.submission;
  $("mistake").textContent = `${index.submission}: ${index.mistakes.length} to look at`;
  list();
}

async function open(name, step = undefined, track = undefined) {
  const asked = (opening = {});
  const data = await request("open", { name });
  if (asked !== opening) return;
  view = new VIEWS[index.source](name, data, page);
  view.selected = track;
  Object.assign($("scrubber"), { min: data.first, max: data.last });
  $("name").textContent = $("groups").value = name;
  $("keys").textContent = `Space: play. Left, right: step (Shift: 10). N, P: next and previous mistake. ${view.keys ?? ""}`;
  say("");
  play(false);
  await seek(step ?? data.first);
}

async function seek(to) {
  position = Math.min(Math.max(to, view.data.first), view.data.last);
  $("scrubber").value = page.step();
  await draw();
}

/** One drawing at a time, and only the latest position, so that nothing queues up. */
async function draw() {
  isStale = true;
  if (isDrawing) return;
  isDrawing = true;
  try {
    while (isStale) {
      isStale = false;
      const [own, step] = [view, page.step()];
      const fetched = await own.fetch(step, isPlaying ? position - step : 1);
      if (own !== view) continue;
      $("position").textContent = own.draw(step, fetched);
      Object.assign(document.body.dataset, { name: own.name, step });
      if (!isPlaying) history.replaceState(null, "", `#${new URLSearchParams({ name: own.name, step })}`);
    }
  } finally {
    isDrawing = false;
  }
}

function play(wanted) {
  const wasPlaying = isPlaying;
  isPlaying = wanted;
  $("play").textContent = wanted ? "Pause" : "Play";
  if (!wanted) return wasPlaying && draw();
  if (position >= view.data.last) position = view.data.first;
  let before = performance.now();
  const advance = () => {
    if (!isPlaying) return;
    const now = performance.now();
    seek(position + ((now - before) / 1000 / view.data.seconds) * $("speed").value);
    before = now;
    position < view.data.last ? setTimeout(advance, 40) : play(false);
  };
  advance();
}

function stepBy(steps) {
  play(false);
  seek(page.step() + steps);
}

async function jump(by) {
  const total = index.mistakes.length;
  if (!total) return;
  mistake = mistake < 0 && by < 0 ? total - 1 : (mistake + by + total) % total;
  const { name, index: step, track, note } = index.mistakes[mistake];
  $("mistake").textContent = `${mistake + 1} of ${total}: ${note}`;
  if (name !== view.name) return open(name, step, track);
  view.selected = track;
  play(false);
  await seek(step);
}

addEventListener("unhandledrejection", ({ reason }) => {
  if (isPlaying) play(false);
  say(reason.message, true);
});
addEventListener("resize", () => view && draw());
addEventListener("keydown", (event) => {
  if (!view || event.target === $("filter") || event.altKey) return;
  const key = event.key.toLowerCase();
  if ((event.ctrlKey || event.metaKey) && key !== "z") return;
  const far = event.shiftKey ? 10 : 1;
  const actions = {
    " ": () => play(!isPlaying),
    arrowleft: () => stepBy(-far),
    arrowright: () => stepBy(far),
    home: () => stepBy(-Infinity),
    end: () => stepBy(Infinity),
    n: () => jump(1),
    p: () => jump(-1),
  };
  const isListKey = event.target === $("groups") && ["arrowup", "arrowdown"].includes(key);
  const action = actions[key] ?? (isListKey ? undefined : view.actions?.[key]);
  if (!action) return;
  event.preventDefault();
  action();
});
// A button that kept the focus would also answer the space bar.
addEventListener("click", ({ target, detail }) => detail && target.matches("button, option, input[type=checkbox]") && document.activeElement.blur());
$("filter").oninput = list;
$("groups").onchange = () => open($("groups").value);
$("scrubber").oninput = () => seek(+$("scrubber").value);
$("play").onclick = () => play(!isPlaying);
$("back").onclick = () => stepBy(-1);
$("forward").onclick = () => stepBy(1);
$("next-mistake").onclick = () => jump(1);
$("previous-mistake").onclick = () => jump(-1);
$("submission").onchange = async ({ target }) => {
  const [file] = target.files;
  target.value = "";
  show(await request("submission", { file: file.name }, file));
  await open(view.name, page.step());
};

show(await request("index"));
const last = new URLSearchParams(location.hash.slice(1));
const isKnown = index.groups.some(([name]) => name === last.get("name"));
await open(isKnown ? last.get("name") : index.groups[0][0], isKnown ? +last.get("step") || 0 : undefined);
