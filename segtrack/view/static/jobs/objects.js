// Counting objects. The page holds every candidate's pixels, and the state says which of them count.

import { $, counted, setText, showChoices, themeColour } from "../dom.js";
import { bindValue, show } from "../fields.js";
import { LabelView, loadLabels, packed } from "../labels.js";
import { look } from "../look.js";
import { edit, set, state } from "../server.js";

// By the server's letter for each kind of candidate. One of any other kind is too doubtful to show.
const COLOURS = {
  s: packed(themeColour("accent")),
  u: packed(themeColour("unsure")),
  x: packed(themeColour("removed")),
};

const view = new LabelView();
const settings = [...$("object-settings").querySelectorAll("[name]")];
let shown = {};

function candidatesIn({ overlay }) {
  if (!overlay || state.error) return null;
  if (
    overlay.layer === state.layer &&
    (shown.layer !== state.layer || shown.kinds !== state.kinds)
  ) {
    const groups = Int32Array.from(`-${state.kinds}`, (kind, label) =>
      kind in COLOURS ? label : 0,
    );
    shown = { layer: state.layer, kinds: state.kinds, groups };
  }
  return shown.layer === overlay.layer ? { ...shown, labels: overlay.labels } : null;
}

function askFigures(scene) {
  const { labels, groups } = candidatesIn(scene) ?? {};
  return view.askFigures(labels, groups, scene.index);
}

const countOf = (kinds) => state.kinds?.match(kinds)?.length ?? 0;

export const objects = {
  title: "Objects",
  busyText: () => "Counting…",
  overlayKey: () => state.layer,
  loadOverlay: async (layer, index) => ({
    layer,
    labels: await loadLabels("objects", layer, index),
  }),

  show(scene) {
    const { work, usual, pictures } = state;
    const {
      band,
      diameter,
      min_score: least,
    } = Object.fromEntries(settings.map((input) => [input.name, input]));
    showChoices(band, [["", "All bands"], ...pictures.bands.map((name, at) => [at + 1, name])]);
    $("detect-band").hidden = pictures.bands.length < 2;
    for (const input of settings) show(input, work[input.name]);
    if (work.diameter === null)
      diameter.placeholder = usual?.diameter ? `about ${usual.diameter}` : "automatic";
    setText($("min-score"), least.valueAsNumber.toFixed(2));
    setText(
      $("object-count"),
      state.layer ? counted(countOf(/[su]/g), "object") : state.error ? "No count" : "Counting…",
    );
    setText($("restore"), `Restore ${countOf(/x/g)}`);
    $("restore").style.visibility = countOf(/x/g) ? "visible" : "hidden";
    askFigures(scene);
  },

  paint(context, stage, scene) {
    const { labels, groups, kinds } = candidatesIn(scene) ?? {};
    if (labels && look.hasOutlines)
      view.paint(context, stage, labels, groups, (label) => COLOURS[kinds[label - 1]]);
  },

  onHover(pixel, scene) {
    view.pointer = pixel;
    return askFigures(scene);
  },

  // With the outlines hidden, nothing would show that an object had gone.
  onClick: ({ pixel: [x, y] }, { index }) => look.hasOutlines && edit("Toggle", { x, y, index }),
};

for (const input of settings) bindValue(input, input.name);
$("restore").onclick = () => set({ exclude: [] });
