// The image page. It holds the plain regions and the order of their merges, and cuts by itself.

import { $, Stage, getJson, getPicture, latestOnly, request, setName, showError } from "./common.js";

const LINE = 0xff00e6ff; // ABGR
const RIM = 0x90000000;
const HIGHLIGHT = 0x50ffffff;

const picture = await getPicture("picture.png");
const layer = new OffscreenCanvas(1, 1);
let settings = new URLSearchParams();
let tree, plain, groups, pointed = 0;

const query = (more) => new URLSearchParams({ ...Object.fromEntries(settings), merge: $("merge").value, ...more });

// Boundaries are found at the screen's resolution, so they cost the same for any picture and zoom.
function paint(context, _, view) {
  context.drawImage(picture, 0, 0);
  const { clientWidth: width, clientHeight: height } = view.canvas;
  if (!groups || !width || !height) return;
  const toPicture = (count, start, size) =>
    Int32Array.from({ length: count }, (_, at) => {
      const place = Math.floor((at + 0.5 - start) / view.scale);
      return place < size ? place : -1;
    });
  const columns = toPicture(width, view.left, picture.width);
  const rows = toPicture(height, view.top, picture.height);
  const marks = new ImageData(width, height);
  const colours = new Uint32Array(marks.data.buffer);
  const above = new Int32Array(width).fill(-1);
  const lit = pointed && groups[pointed];
  for (let y = 0; y < height - 1; y++) {
    if (rows[y] < 0) continue;
    const row = rows[y] * picture.width;
    for (let x = 0, before = -1; x < width - 1; x++) {
      if (columns[x] < 0) continue;
      const group = groups[plain[row + columns[x]]];
      const at = y * width + x;
      if ((before >= 0 && group !== before) || (above[x] >= 0 && group !== above[x])) {
        colours[at] = LINE;
        colours[at + 1] = colours[at + width] = RIM;
      } else if (group === lit && lit) colours[at] ||= HIGHLIGHT;
      before = above[x] = group;
    }
  }
  Object.assign(layer, { width, height }).getContext("2d").putImageData(marks, 0, 0);
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(layer, 0, 0);
}

const stage = new Stage(picture.width, picture.height, paint);

const showCommand = latestOnly(async () => {
  $("command").textContent = (await getJson(`command?${query()}`)).command;
});

function cut() {
  const merge = Number($("merge").value);
  const beyond = tree.levels.findIndex((level) => level >= merge);
  const steps = beyond < 0 ? tree.levels.length : beyond;
  groups = Int32Array.from({ length: tree.count + 1 }, (_, label) => label);
  for (let step = steps - 1; step >= 0; step--) groups[tree.merges[2 * step + 1]] = groups[tree.merges[2 * step]];
  const count = tree.count - steps;
  $("count").textContent = `${count} region${count === 1 ? "" : "s"}`;
  for (const link of document.querySelectorAll("[data-file]")) link.href = `download/${link.dataset.file}?${query()}`;
  $("region").replaceChildren();
  pointed = 0;
  stage.draw();
  showCommand();
}

const segment = latestOnly(async () => {
  const wanted = new URLSearchParams(new FormData($("settings")));
  $("count").textContent = "Segmenting…";
  try {
    const nextTree = await getJson(`hierarchy?${wanted}`);
    plain = new Int32Array(await (await request(`plain?${wanted}`)).arrayBuffer());
    if (!tree) $("merge").value = nextTree.merge;
    [tree, settings] = [nextTree, wanted];
    for (const [name, value] of Object.entries(tree.defaults)) $("settings").elements[name].placeholder = value;
    setName(tree.name);
    showError(null);
    $("merge").disabled = false;
  } finally {
    if (tree) cut();
  }
});

const showRegion = latestOnly(async (x, y) => {
  const figures = await getJson(`region?${query({ x, y })}`);
  const brief = (value) => Number(Math.abs(value) < 100 ? value.toPrecision(4) : value.toFixed(1));
  const starting = (prefix) => Object.keys(figures).filter((name) => name.startsWith(prefix));
  const lines = {
    Label: ["label"],
    Area: ["area"],
    Centroid: starting("centroid"),
    Box: ["x", "y", "width", "height"],
    Mean: starting("mean"),
    Deviation: starting("std"),
    "Merges at": ["strength"],
  };
  const units = { Area: ` ${figures.unit}²` };
  const cell = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  $("region").replaceChildren(
    ...Object.entries(figures.label ? lines : {}).flatMap(([title, names]) => [
      cell("dt", title),
      cell("dd", names.map((name) => brief(figures[name])).join(", ") + (units[title] ?? "")),
    ]),
  );
});

function point(event) {
  const [x, y] = stage.locate(event).map(Math.floor);
  if (!groups || x < 0 || y < 0 || x >= picture.width || y >= picture.height) return;
  const label = plain[y * picture.width + x];
  if (groups[label] === groups[pointed]) return;
  pointed = label;
  stage.draw();
  showRegion(x, y);
}

$("merge").oninput = cut;
$("settings").onsubmit = (event) => {
  event.preventDefault();
  segment();
};
stage.canvas.onpointermove = (event) => event.buttons || point(event);
stage.canvas.onpointerdown = (event) => {
  point(event);
  stage.pan(event);
};
segment();
