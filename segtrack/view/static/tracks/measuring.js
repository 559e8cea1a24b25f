// The scale and the origin. Both lie in the first frame, since the camera may move.

import { $, setText } from "../dom.js";
import { bindValue, show } from "../fields.js";
import { look } from "../look.js";
import { stepTo } from "../pager.js";
import { set, state } from "../server.js";
import { toggleTool, tool, useTool } from "./tool.js";

const TICK = 6; // pixels of the screen
const ARM = 36;

export function showMeasuring() {
  const { line, length, unit, origin, smooth } = state.work;
  if (tool.name !== "correct" && tool.name && look.index !== 0) useTool(null);
  $("draw-scale").ariaPressed = String(tool.name === "scale");
  $("set-origin").ariaPressed = String(tool.name === "origin");
  $("scale-row").hidden = !line;
  $("origin-row").hidden = !origin;
  show($("length"), length);
  show($("unit"), unit);
  show($("smooth"), smooth);
  setText($("origin"), origin ? `Origin at ${origin.join(", ")}, with y up` : "");
}

export async function onScaleDrawn(ends) {
  useTool(null);
  if (!(await set({ line: ends.map((value) => Math.round(10 * value) / 10) }))) return;
  showMeasuring();
  $("length").focus();
  $("length").select();
}

export function onMeasuringClick(point) {
  if (tool.name !== "origin") return;
  useTool(null);
  set({ origin: point });
}

export function paintMeasures(pen, index, sketch) {
  const { line, length, unit, origin } = index === 0 && look.hasOutlines ? state.work : {};
  if (sketch || line) {
    const [x0, y0, x1, y1] = sketch || line;
    const share = (TICK * pen.pixel) / (Math.hypot(x1 - x0, y1 - y0) || 1);
    const [dx, dy] = [(y0 - y1) * share, (x1 - x0) * share];
    const tick = (x, y) => `M${x - dx} ${y - dy}L${x + dx} ${y + dy}`;
    pen.line(new Path2D(`M${x0} ${y0}L${x1} ${y1}${tick(x0, y0)}${tick(x1, y1)}`), "#fff");
    const caption = length === null ? "How long is this?" : `${length} ${unit ?? "units"}`;
    if (!sketch) pen.caption(caption, (x0 + x1) / 2, (y0 + y1) / 2 - 4 * pen.pixel, "#fff");
  }
  if (origin) {
    const [[x, y], arm, tip] = [origin, ARM * pen.pixel, 0.7 * TICK * pen.pixel];
    const tips = `M${x - tip} ${y - arm + tip}l${tip} ${-tip}l${tip} ${tip}M${x + arm - tip} ${y - tip}l${tip} ${tip}l${-tip} ${tip}`;
    pen.line(new Path2D(`M${x} ${y - arm}V${y}H${x + arm}${tips}`), "#fff");
  }
}

for (const [id, name] of [
  ["draw-scale", "scale"],
  ["set-origin", "origin"],
]) {
  $(id).onclick = () => {
    stepTo(0);
    toggleTool(name);
  };
}
bindValue($("length"), "length");
bindValue($("unit"), "unit", (input) => input.value.trim() || null);
bindValue($("smooth"), "smooth", (input) => input.checked);
$("drop-scale").onclick = () => set({ line: null, length: null });
$("drop-origin").onclick = () => set({ origin: null });
