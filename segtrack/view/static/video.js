// The video page: scrub, mark targets, track, review and correct.

import { $, Stage, getJson, getPicture, latestOnly, request, setName, showError, sleep } from "./common.js";

const PALETTE = ["#00e676", "#ff4081", "#00b0ff", "#ffd600", "#d500f9", "#ff9100", "#1de9b6", "#c6ff00"];
const STATE_COLOURS = { occluded: "#8a6100", lost: "#8c2028" };
const UNTIMED_RATE = 10;
const CLICK_PIXELS = 4;

let clip = await getJson("clip");
let shown = { index: 0, picture: await getPicture("frame/0.jpg") };
let targets = []; // {name, colour, boxes: Map of frame to box}
let rows = []; // per frame, what was tracked
let tracked = new Map(); // the name that a target had when it was tracked, to the target
let made = 0, correcting = null, sketch = null, playing = false, running = false;

const lastFrame = () => Math.max(clip.times.length - 1, 0);
const timeOf = (index) => (clip.timed ? (clip.times[index] ?? 0) : index / UNTIMED_RATE);

function drawBox(context, pixel, box, colour, label, dashed) {
  Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: 2 * pixel });
  context.setLineDash(dashed ? [6 * pixel, 4 * pixel] : []);
  context.strokeRect(...box);
  if (!label) return;
  context.save();
  context.transform(pixel, 0, 0, pixel, box[0], box[1]);
  context.font = "12px system-ui";
  context.fillRect(-1, -17, context.measureText(label).width + 8, 17);
  context.fillStyle = "#000";
  context.fillText(label, 3, -4);
  context.restore();
}

const stage = new Stage(clip.width, clip.height, (context, pixel) => {
  context.drawImage(shown.picture, 0, 0, clip.width, clip.height);
  for (const row of rows[shown.index] ?? []) {
    const target = tracked.get(row.name);
    if (!row.box || !targets.includes(target) || target.boxes.has(shown.index)) continue;
    const label = `${target.name} ${row.state} ${row.score.toFixed(2)}`;
    drawBox(context, pixel, row.box, target.colour, label, row.state !== "tracked");
  }
  for (const { name, colour, boxes } of targets) {
    if (boxes.has(shown.index)) drawBox(context, pixel, boxes.get(shown.index), colour, name);
  }
  if (sketch) drawBox(context, pixel, sketch, "#fff", "", true);
});

function drawTimeline() {
  const canvas = $("timeline");
  [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight];
  const context = canvas.getContext("2d");
  const step = canvas.width / (lastFrame() + 1);
  const lane = canvas.height / Math.max(targets.length, 1);
  rows.forEach((frame, index) => {
    for (const { name, state, score } of frame) {
      const place = targets.indexOf(tracked.get(name));
      if (place < 0) continue;
      const height = state === "tracked" ? score * (lane - 2) : lane - 2;
      context.fillStyle = STATE_COLOURS[state] ?? targets[place].colour;
      context.fillRect(Math.floor(index * step), (place + 1) * lane - height, Math.ceil(step), height);
    }
  });
  context.fillStyle = "#fff";
  targets.forEach(({ boxes }, place) => {
    for (const index of boxes.keys()) context.fillRect((index + 0.5) * step - 3, place * lane, 6, 6);
  });
  context.fillRect((shown.index + 0.5) * step - 1, 0, 2, canvas.height);
}

function redraw() {
  $("time").textContent = clip.timed ? `${timeOf(shown.index).toFixed(3)} s` : "";
  $("stage").dataset.frame = shown.index;
  stage.draw();
  drawTimeline();
}

const load = latestOnly(async (index) => {
  const picture = await getPicture(`frame/${index}.jpg`);
  shown.picture.close();
  shown = { index, picture };
  redraw();
});

function goTo(wanted) {
  const index = Math.min(Math.max(Math.round(wanted) || 0, 0), lastFrame());
  $("scrub").value = $("frame").value = index;
  return load(index);
}

async function togglePlay() {
  playing = !playing;
  $("play").textContent = playing ? "Pause" : "Play";
  let index = shown.index === lastFrame() ? 0 : shown.index;
  const began = performance.now() / 1000 - timeOf(index);
  while (playing) {
    while (index < lastFrame() && timeOf(index + 1) <= performance.now() / 1000 - began) index++;
    await (index === shown.index ? sleep(5) : Promise.all([goTo(index), sleep(5)]));
    if (playing && index === lastFrame()) togglePlay();
  }
}

function listTargets() {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  $("targets").replaceChildren(
    ...targets.map((target) => {
      const name = make("input", { value: target.name, ariaLabel: "Name" });
      name.style.borderLeftColor = target.colour;
      name.onchange = () => {
        const wanted = name.value.trim();
        const taken = !wanted || targets.some((other) => other !== target && other.name === wanted);
        showError(taken ? "Each target needs a name of its own." : null);
        name.value = target.name = taken ? target.name : wanted;
        redraw();
      };
      const correct = make("button", { textContent: "Redraw", ariaPressed: String(correcting === target) });
      correct.onclick = () => {
        correcting = correcting === target ? null : target;
        listTargets();
      };
      const remove = make("button", { textContent: "Remove" });
      remove.onclick = () => {
        [targets, correcting] = [targets.filter((other) => other !== target), null];
        listTargets();
      };
      const item = make("li");
      item.append(name, correct, remove);
      return item;
    }),
  );
  $("mode").hidden = !correcting;
  $("track").disabled = running || !targets.length;
  $("stop").disabled = $("progress").hidden = !running;
  redraw();
}

function mark(index, box) {
  if (!correcting) {
    do made++;
    while (targets.some(({ name }) => name === String(made)));
    correcting = { name: String(made), colour: PALETTE[(made - 1) % PALETTE.length], boxes: new Map() };
    targets.push(correcting);
  }
  correcting.boxes.set(index, box);
  correcting = null;
  $("results").hidden = true;
  showError(null);
  listTargets();
}

stage.canvas.onpointerdown = (start) => {
  if (start.shiftKey || start.button) return stage.pan(start);
  if (playing) togglePlay();
  const inside = (event) => {
    const [x, y] = stage.locate(event).map(Math.round);
    return [Math.min(Math.max(x, 0), clip.width), Math.min(Math.max(y, 0), clip.height)];
  };
  const [x0, y0] = inside(start);
  const onMove = (event) => {
    const [x, y] = inside(event);
    sketch = [Math.min(x, x0), Math.min(y, y0), Math.abs(x - x0), Math.abs(y - y0)];
    stage.draw();
  };
  stage.drag(start, onMove, async () => {
    const [box, index] = [sketch, shown.index];
    sketch = null;
    if (box && Math.min(box[2], box[3]) * stage.scale > CLICK_PIXELS) return mark(index, box);
    const [x, y] = stage.locate(start);
    mark(index, (await getJson(`pick?frame=${index}&x=${x}&y=${y}`)).box);
  });
};

$("track").onclick = async () => {
  const marks = targets.flatMap(({ name, boxes }) => [...boxes].map(([frame, box]) => ({ name, frame, box })));
  await request("track", { method: "POST", body: JSON.stringify(marks) });
  [rows, running, tracked] = [[], true, new Map(targets.map((target) => [target.name, target]))];
  $("results").hidden = true;
  listTargets();
  try {
    for (;;) {
      const progress = await getJson(`progress?since=${rows.length}`);
      rows = rows.concat(progress.rows);
      $("progress").value = rows.length / (lastFrame() + 1);
      $("status").textContent = `${rows.length} of ${lastFrame() + 1} frames`;
      redraw();
      if (!progress.running) {
        showError(progress.error);
        $("command").textContent = progress.command;
        $("needs-boxes").hidden = !progress.needs_boxes;
        $("results").hidden = !progress.ready;
        return;
      }
      await sleep(150);
    }
  } finally {
    running = false;
    listTargets();
  }
};

$("stop").onclick = () => request("stop", { method: "POST" });
$("play").onclick = togglePlay;
$("scrub").oninput = $("frame").onchange = (event) => goTo(event.target.valueAsNumber);
$("timeline").onpointerdown = $("timeline").onpointermove = (event) => {
  if (event.buttons) goTo((event.offsetX / event.target.clientWidth) * (lastFrame() + 1) - 0.5);
};
addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step && event.target.tagName !== "INPUT") goTo($("scrub").valueAsNumber + step);
});
addEventListener("resize", drawTimeline);

setName(clip.name);
for (;;) {
  $("scrub").max = $("frame").max = lastFrame();
  redraw();
  if (clip.complete) break;
  await sleep(300);
  clip = await getJson("clip");
}
if (clip.error) showError(clip.error);
