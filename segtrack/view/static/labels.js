// A label image on the stage: its outlines, and the figures of the label under the pointer.

import { showFigures } from "./figures.js";
import { look } from "./look.js";
import { lookUp, state } from "./server.js";

const RIM = 0x90000000; // ABGR
const HIGHLIGHT = 0x50ffffff;
const layer = new OffscreenCanvas(1, 1);
let drawn = []; // what the layer was drawn from

export const packed = (hex) =>
  0xff000000 | Number.parseInt(hex.slice(5, 7) + hex.slice(3, 5) + hex.slice(1, 3), 16);

export async function loadLabels(job, layer, index) {
  return new Int32Array(await (await lookUp(job, "labels", { layer, index })).arrayBuffer());
}

export class LabelView {
  pointer = null; // the pixel that is pointed at
  #asked = {};

  // `groups` gives each label the one that it is shown as, or 0.
  #pointedGroup(labels, groups) {
    return this.pointer && labels
      ? groups[labels[this.pointer[1] * state.pictures.width + this.pointer[0]]]
      : 0;
  }

  // Returns whether the pointer has come to another group.
  askFigures(labels, groups, index) {
    const group = this.#pointedGroup(labels, groups);
    const isOther = group !== this.#asked.group;
    if (isOther || groups !== this.#asked.groups || labels !== this.#asked.labels) {
      this.#asked = { group, groups, labels, pixel: this.pointer };
    }
    const [x, y] = this.#asked.pixel ?? [];
    showFigures(group ? { x, y, index, band: look.bands[0] ?? 0 } : null);
    return isOther;
  }

  paint(context, stage, labels, groups, colourOf) {
    const { clientWidth: width, clientHeight: height } = stage.canvas;
    if (!width || !height) return;
    const lit = this.#pointedGroup(labels, groups);
    const inputs = [labels, groups, lit, width, height, stage.left, stage.top, stage.scale];
    if (inputs.some((input, at) => input !== drawn[at]))
      drawLayer(stage, labels, groups, lit, colourOf);
    drawn = inputs;
    context.save();
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(layer, 0, 0);
    context.restore();
  }
}

// Boundaries are found at the screen's resolution, so they cost the same for any picture and zoom.
function drawLayer(stage, labels, groups, lit, colourOf) {
  const { clientWidth: width, clientHeight: height } = stage.canvas;
  const toPicture = (count, start, size) =>
    Int32Array.from({ length: count }, (_, at) => {
      const place = Math.floor((at + 0.5 - start) / stage.scale);
      return place < size ? place : -1;
    });
  const columns = toPicture(width, stage.left, stage.width);
  const rows = toPicture(height, stage.top, stage.height);
  const marks = new ImageData(width, height);
  const colours = new Uint32Array(marks.data.buffer);
  const above = new Int32Array(width).fill(-1);
  for (let y = 0; y < height - 1; y++) {
    if (rows[y] < 0) continue;
    const row = rows[y] * stage.width;
    for (let x = 0, before = -1; x < width - 1; x++) {
      if (columns[x] < 0) continue;
      const group = groups[labels[row + columns[x]]];
      const at = y * width + x;
      const other = before >= 0 && group !== before ? before : above[x];
      if (other >= 0 && other !== group) {
        colours[at] = colourOf(group || other);
        colours[at + 1] = colours[at + width] = RIM;
      } else if (group === lit && lit) colours[at] ||= HIGHLIGHT;
      before = above[x] = group;
    }
  }
  Object.assign(layer, { width, height }).getContext("2d").putImageData(marks, 0, 0);
}
