// A lane for each target: its score and state through the clip, and the user's marks.

import { $, make, setCurrent, setText, showList, themeColour } from "../dom.js";
import { changeLook, look } from "../look.js";
import { currentIndex, stepTo } from "../pager.js";
import { refresh, state } from "../server.js";
import { labelOf } from "./targets.js";

const SNAP = 6; // pixels from a mark, within which a press goes to its frame
const MOST_DIAMONDS = 60; // more marks are drawn as a thin line of dots

function hatching(colour) {
  const tile = new OffscreenCanvas(6, 6).getContext("2d");
  Object.assign(tile, { strokeStyle: colour, lineWidth: 2.2 });
  tile.stroke(new Path2D("M-3 3L3 -3M0 6L6 0M3 9L9 3"));
  return tile.createPattern(tile.canvas, "repeat");
}

// By the server's letters. A digit is a tracked frame's score.
const STATES = { "!": hatching(themeColour("lost")), "-": hatching(themeColour("occluded")) };

const placeOf = (frame) => (frame + 0.5) / state.pictures.count;

function drawLane(canvas, { lane, colour, marks }) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const key = [lane, colour, marks, width, height, state.pictures.count].join();
  if (canvas.drawn === key) return;
  Object.assign(canvas, {
    drawn: key,
    width: width * devicePixelRatio,
    height: height * devicePixelRatio,
  });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  const edge = (column) => Math.round((column * width) / lane.length);
  for (const { 0: run, index } of lane.matchAll(/([^_])\1*/g)) {
    const tall = run[0] in STATES ? height : ((Number(run[0]) + 1) / 10) * height;
    context.fillStyle = STATES[run[0]] ?? colour;
    context.fillRect(
      edge(index),
      height - tall,
      Math.max(edge(index + run.length) - edge(index), 1),
      tall,
    );
  }
  Object.assign(context, { fillStyle: "#fff", strokeStyle: "#000" });
  for (const [frame] of marks) {
    const x = Math.min(Math.max(placeOf(frame) * width, 5), width - 5);
    if (marks.length > MOST_DIAMONDS) context.fillRect(placeOf(frame) * width - 0.5, 0, 1, 3);
    else {
      const diamond = new Path2D(`M${x} ${height / 2 - 5}l5 5l-5 5l-5 -5z`);
      context.fill(diamond);
      context.stroke(diamond);
    }
  }
}

function createLane({ key }) {
  const canvas = make("canvas");
  const frameAt = (event) => (event.offsetX / canvas.clientWidth) * state.pictures.count - 0.5;
  canvas.onpointerdown = (event) => {
    const distance = (frame) => Math.abs(placeOf(frame) * canvas.clientWidth - event.offsetX);
    const frames = state.targets.find((target) => target.key === key).marks.map(([frame]) => frame);
    const [nearest] = frames.sort((a, b) => distance(a) - distance(b));
    canvas.setPointerCapture(event.pointerId);
    changeLook({ selected: key });
    stepTo(distance(nearest) <= SNAP ? nearest : frameAt(event));
  };
  canvas.onpointermove = (event) =>
    canvas.hasPointerCapture(event.pointerId) && event.movementX && stepTo(frameAt(event));
  return make("li", {}, make("span"), canvas);
}

export function showTimeline() {
  $("lanes").style.setProperty("--playhead", placeOf(currentIndex()));
  showList(
    $("lanes"),
    state.targets,
    ({ key }) => key,
    createLane,
    (item, target) => {
      setCurrent(item, target.key === look.selected);
      setText(item.firstChild, labelOf(target));
      item.firstChild.style.color = target.colour;
    },
  );
  // After all the lanes are there, so that the page is laid out only once.
  state.targets.forEach((target, at) => drawLane($("lanes").children[at].lastChild, target));
}

new ResizeObserver(refresh).observe($("lanes"));
