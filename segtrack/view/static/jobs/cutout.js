// Cutting an object out, by a box and clicks.

import { $, chip, counted, make, showList, sideChoice, themeColour } from "../dom.js";
import { showFigures } from "../figures.js";
import { look } from "../look.js";
import { edit, lookUpJson, refresh, set, state } from "../server.js";
import { Pen, pathOf } from "../shapes.js";
import { boxBetween } from "../stage.js";

const SQUARE = 10; // of the chequered ground, in pixels of the screen
const adds = sideChoice($("cut-side"));

function chequered(context, stage) {
  const tile = new OffscreenCanvas(2 * SQUARE, 2 * SQUARE).getContext("2d");
  tile.fillStyle = "#8a9099";
  tile.fillRect(0, 0, 2 * SQUARE, 2 * SQUARE);
  tile.fillStyle = "#b4b9c0";
  for (const corner of [0, SQUARE]) tile.fillRect(corner, corner, SQUARE, SQUARE);
  const pattern = context.createPattern(tile.canvas, "repeat");
  pattern.setTransform(new DOMMatrix().scale(1 / stage.scale));
  return pattern;
}

function showMarks({ box, points, exclude }) {
  const marks = [
    ...(box ? [["Box", () => set({ box: null })]] : []),
    ...points.map((point) => [`+ ${point.join(", ")}`, () => edit("Unclick", { point })]),
    ...exclude.map((point) => [`− ${point.join(", ")}`, () => edit("Unclick", { point })]),
  ];
  if (marks.length > 1) marks.push(["All", () => set({ box: null, points: [], exclude: [] })]);
  showList(
    $("cut-marks"),
    marks,
    ([text]) => text,
    (mark) => chip(...mark),
  );
}

export const cutout = {
  title: "Cut out",
  busyText: () => "Cutting out…",
  overlayKey: () => (state.is_busy ? null : state.version),

  async loadOverlay() {
    const mask = await lookUpJson("cutout", "mask");
    return mask && { ...mask, path: pathOf(mask.contours) };
  },

  show({ overlay }) {
    const score =
      overlay &&
      make(
        "small",
        { title: "The overlap with the true outline that can be expected" },
        `score ${overlay.score.toFixed(2)}`,
      );
    $("cut-size").replaceChildren(
      ...(overlay ? [counted(overlay.pixels, "pixel"), score] : ["Choose an object"]),
    );
    showMarks(state.work);
    showFigures(null);
  },

  paint(context, stage, { overlay }) {
    const pen = new Pen(context, stage);
    if (overlay && (look.hasOutlines || $("alone").checked)) {
      const rest = new Path2D(overlay.path);
      rest.rect(0, 0, stage.width, stage.height);
      context.fillStyle = $("alone").checked ? chequered(context, stage) : "#0008";
      context.fill(rest, "evenodd");
      if (!$("alone").checked) pen.line(overlay.path, themeColour("accent"), { width: 1.5 });
    }
    const box = stage.sketch ? boxBetween(stage.sketch) : look.hasOutlines && state.work.box;
    if (box) pen.box(box, "#fff", { width: 1, isDashed: true });
    if (look.hasOutlines) pen.clicks(state.work);
  },

  drawsOnDrag: () => true,
  onDrag: (ends) => boxBetween(ends) && set({ box: boxBetween(ends) }),
  onClick: (click) => edit("Click", { point: click.pixel, is_on: adds(click) }),
};

$("alone").onchange = refresh;
