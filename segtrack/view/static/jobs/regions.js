// Regions. The page holds the plain regions and the order of their merges, so it cuts by itself.

import { $, counted, setText, themeColour } from "../dom.js";
import { bindValue, readNumber, show } from "../fields.js";
import { LabelView, loadLabels, packed } from "../labels.js";
import { look } from "../look.js";
import { lookUpJson, set, state } from "../server.js";

const FIRST_EVEN_REGIONS = 400;
const LINE = packed(themeColour("accent"));

const view = new LabelView();
const settings = [...$("settings").querySelectorAll("input")];
let hierarchy = {};
let cut = {};
let lastSize = null;

// The slider may be ahead of the server.
function cutOf({ count, merges, levels }) {
  const merge = $("merge").valueAsNumber;
  if (cut.merge === merge && cut.levels === levels) return cut;
  const beyond = levels.findIndex((level) => level >= merge);
  const steps = beyond < 0 ? levels.length : beyond;
  const groups = Int32Array.from({ length: count + 1 }, (_, label) => label);
  for (let step = steps - 1; step >= 0; step--)
    groups[merges[2 * step + 1]] = groups[merges[2 * step]];
  return (cut = { merge, levels, groups, count: count - steps });
}

const askFigures = ({ overlay, index }) =>
  view.askFigures(overlay?.labels, overlay && cutOf(overlay).groups, index);

export const regions = {
  title: "Regions",
  busyText: () => "Segmenting…",
  overlayKey: () =>
    state.layer && JSON.stringify([state.layer, state.count, state.work.size !== null]),

  async loadOverlay(key, index) {
    const [layer, count, isEven] = JSON.parse(key);
    if (hierarchy.layer !== layer) {
      hierarchy = {
        layer,
        count,
        merges: [],
        levels: [],
        ...(isEven || (await lookUpJson("regions", "hierarchy", { layer }))),
      };
    }
    return { ...hierarchy, labels: await loadLabels("regions", layer, index) };
  },

  show(scene) {
    const { work, usual } = state;
    const isEven = work.size !== null;
    lastSize = work.size ?? lastSize;
    $("natural").ariaPressed = String(!isEven);
    $("even").ariaPressed = String(isEven);
    $("merge-row").hidden = isEven;
    $("size-row").hidden = !isEven;
    show($("merge"), work.merge);
    show($("size"), work.size);
    for (const input of settings) {
      show(input, work[input.name]?.toString().replaceAll(",", ", "));
      if (usual?.[input.name]) input.placeholder = usual[input.name];
    }
    const isCurrent = state.layer && scene.overlay?.layer === state.layer;
    setText(
      $("count"),
      isCurrent
        ? counted(cutOf(scene.overlay).count, "region")
        : state.error
          ? "No regions"
          : "Segmenting…",
    );
    askFigures(scene);
  },

  paint(context, stage, { overlay }) {
    if (overlay && look.hasOutlines && !state.error)
      view.paint(context, stage, overlay.labels, cutOf(overlay).groups, () => LINE);
  },

  onHover(pixel, scene) {
    view.pointer = pixel;
    return askFigures(scene);
  },
};

bindValue($("merge"), "merge");
bindValue($("size"), "size");
$("natural").onclick = () => set({ size: null });
$("even").onclick = () => {
  const { width, height, count } = state.pictures;
  const usual = Math.max((width * height * count) / FIRST_EVEN_REGIONS, 50);
  set({ size: lastSize ?? Number(usual.toPrecision(1)) });
};

// One number, or one for each band. A lone comma between digits is a decimal one.
function bandwidthsIn(input) {
  const words = input.value.split(/\s*;\s*|,?\s+/).filter(Boolean);
  const texts = words.flatMap((word) => (/^\d+,\d+$/.test(word) ? word : word.split(",")));
  return texts.length ? texts.map((text) => readNumber(text, input)) : null;
}

for (const input of settings) {
  bindValue(input, input.name, input.name === "range_bandwidth" ? bandwidthsIn : undefined);
}
