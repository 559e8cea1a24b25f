// Tracking: marking targets on the picture, correcting them, and showing what was found.

import { $, setText, sideChoice } from "../dom.js";
import { bindValue, show } from "../fields.js";
import { showFigures } from "../figures.js";
import { changeLook, look } from "../look.js";
import { isPlaying } from "../pager.js";
import { edit, lookUpJson, set, state } from "../server.js";
import { Pen, pathOf } from "../shapes.js";
import { boxBetween } from "../stage.js";
import {
  onMeasuringClick,
  onScaleDrawn,
  paintMeasures,
  showMeasuring,
} from "../tracks/measuring.js";
import { labelOf, showTargets } from "../tracks/targets.js";
import { showTimeline } from "../tracks/timeline.js";
import { tool, useTool } from "../tracks/tool.js";

const MOST_CAPTIONS = 8; // with more targets, only their numbers are written, as in the overlay
const adds = sideChoice($("mask-side"));
let lastOverlay = null;

function hint() {
  const corrected = state.targets.find(({ key }) => key === tool.key);
  if (tool.name === "scale") return "Drag along something whose length you know.";
  if (tool.name === "origin") return "Click where positions are to count from. Then y points up.";
  if (!corrected)
    return "Drag a box around an object, or click on it. Scroll to zoom, and hold Shift to pan.";
  const clicking = state.work.outline ? "where its mask is wrong" : "on it";
  return `Go to a frame where ${labelOf(corrected)} is wrong. Drag its true box, or click ${clicking}.`;
}

function showProgress() {
  const { work, tracked, targets, pictures, is_busy: isBusy } = state;
  const isRunning = isBusy && work.end !== 0 && targets.length > 0 && tracked !== work.end;
  const isFinished = tracked >= pictures.count && pictures.is_complete;
  $("track").hidden = isRunning;
  $("stop").hidden = !isRunning;
  $("track").disabled = !targets.length || isFinished || Boolean(state.error);
  setText($("track"), isFinished && targets.length ? "Tracked" : work.end ? "Track on" : "Track");
  setText(
    $("status"),
    tracked && targets.length
      ? `${tracked} of ${Math.max(pictures.count, tracked)}${pictures.is_complete ? "" : "+"} frames`
      : "",
  );
  const notes = [
    pictures.damage && `The clip ends early, because ${pictures.damage}.`,
    work.end && !isFinished && `You stopped at frame ${work.end}, so the downloads end there.`,
    state.save_error &&
      `Your marks cannot be saved (${state.save_error}). Download Boxes, which the command reads.`,
  ].filter(Boolean);
  $("track-note").hidden = !notes.length;
  setText($("track-note"), notes.join(" "));
}

function paintTarget(pen, target, shape, mark, isStale) {
  const isSelected = target.key === look.selected;
  const box = shape?.box ?? mark?.box;
  pen.context.globalAlpha = isStale ? 0.6 : 1;
  if (shape?.contours.length) pen.mask((shape.path ??= pathOf(shape.contours)), target.colour);
  if (box) {
    const isGuess = shape && shape.state !== "tracked";
    const width = shape?.contours.length ? 1 : isSelected ? 2.5 : 1.5;
    const caption =
      state.targets.length <= MOST_CAPTIONS || isSelected ? labelOf(target) : String(target.id);
    pen.box(box, target.colour, { width, isDashed: isGuess });
    pen.caption(isGuess ? `${caption} · ${shape.state}` : caption, box[0], box[1], target.colour);
  }
  pen.context.globalAlpha = 1;
  if (mark) pen.clicks(mark);
}

function smallestAt([x, y], overlay) {
  const holds = ({ box }) =>
    box && x >= box[0] && y >= box[1] && x < box[0] + box[2] && y < box[1] + box[3];
  return overlay?.targets
    .filter(holds)
    .sort((a, b) => a.box[2] * a.box[3] - b.box[2] * b.box[3])[0];
}

// The server adds nothing for a click on a target that is there already. That one is then selected.
async function add(fields, pixel) {
  const known = new Set(state.targets.map(({ key }) => key));
  if (!(await edit("Add", fields))) return;
  const chosen =
    state.targets?.findLast(({ key }) => !known.has(key)) ??
    (pixel && smallestAt(pixel, lastOverlay));
  if (chosen) changeLook({ selected: chosen.key });
}

export const tracks = {
  title: "Track",
  busyText: () => state.work.end !== 0 && state.targets.length > 0 && "Tracking…",
  overlayKey: (index) => `${state.version} ${index < state.tracked}`,

  // While a click is being worked in, the mask that it corrects stays in view.
  async loadOverlay(_, index) {
    const overlay = await lookUpJson("tracks", "shapes", { index });
    if (!overlay.is_tracked && state.is_busy && lastOverlay?.index === index) {
      const fresh = new Set(overlay.targets.map(({ key }) => key));
      overlay.stale = [...lastOverlay.targets, ...(lastOverlay.stale ?? [])].filter(
        ({ key }) => !fresh.has(key),
      );
    }
    return (lastOverlay = overlay);
  },

  show({ index }) {
    if (tool.name === "correct" && !state.targets.some(({ key }) => key === tool.key))
      useTool(null);
    setText($("track-hint"), hint());
    $("mask-side").hidden = !(tool.name === "correct" && state.work.outline);
    show($("outline"), state.work.outline);
    showProgress();
    showTargets();
    showTimeline();
    showMeasuring();
    showFigures(
      look.selected && index < state.tracked && !isPlaying && look.hasOutlines
        ? { index, key: look.selected }
        : null,
    );
  },

  paint(context, stage, { overlay, index }) {
    const pen = new Pen(context, stage);
    if (overlay && look.hasOutlines) {
      const stale = new Map(
        (state.is_busy ? overlay.stale : null)?.map((shape) => [shape.key, shape]),
      );
      const shapes = new Map(overlay.targets.map((shape) => [shape.key, shape]));
      for (const target of state.targets) {
        const { key } = target;
        paintTarget(
          pen,
          target,
          shapes.get(key) ?? stale.get(key),
          overlay.marks[key],
          stale.has(key),
        );
      }
    }
    paintMeasures(pen, index, tool.name === "scale" && stage.sketch);
    const box = tool.name !== "scale" && stage.sketch && boxBetween(stage.sketch);
    if (box) pen.box(box, "#fff", { width: 1.5, isDashed: true });
  },

  drawsOnDrag: () => tool.name !== "origin",

  onDrag(ends, { index: frame }) {
    const box = boxBetween(ends);
    if (tool.name === "scale") onScaleDrawn(ends);
    else if (box && tool.name === "correct") edit("Redraw", { key: tool.key, frame, box });
    else if (box) add({ frame, box });
  },

  onClick(click, { index: frame }) {
    const point = click.pixel;
    if (tool.name === "correct") {
      if (state.work.outline || !click.isOther)
        edit("Pick", { key: tool.key, frame, point, is_on: !state.work.outline || adds(click) });
    } else if (tool.name) onMeasuringClick(point);
    else if (!click.isOther) add({ frame, point }, point);
  },

  onEscape: () => (tool.name ? useTool(null) : changeLook({ selected: null })),
};

bindValue($("outline"), "outline", (input) => input.checked);
$("track").onclick = () => set({ end: null });
$("stop").onclick = () => edit("Stop");
