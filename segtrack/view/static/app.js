// Puts the page together: the open job, and its picture on the stage.
//
// A job is an object with these members. Those in the last line are optional.
//   title: its tab's text.
//   show(scene): fills in its panel from the state.
//   paint(context, stage, scene): draws over the picture.
//   overlayKey(index): what its overlay depends on; null keeps the last one until there is a new one.
//   loadOverlay(key, index): fetches that overlay, which becomes scene.overlay.
//   busyText(): what the busy sign says.
//   drawsOnDrag(), onDrag(ends), onClick(click), onHover(pixel, scene), onEscape().

import { $, make, setText, showList } from "./dom.js";
import { keepFiguresClearOf } from "./figures.js";
import { cutout } from "./jobs/cutout.js";
import { objects } from "./jobs/objects.js";
import { regions } from "./jobs/regions.js";
import { tracks } from "./jobs/tracks.js";
import { listenToKeys } from "./keys.js";
import { pictureQuery, showLook } from "./look.js";
import { isDownloading, showOutputs } from "./outputs.js";
import { currentIndex, isPlaying, pause, showPager } from "./pager.js";
import { showProblem } from "./problems.js";
import { keptCurrent, link, onRefresh, refresh, request, send, state, watch } from "./server.js";
import { Stage } from "./stage.js";

const JOBS = { regions, objects, cutout, tracks };
const job = () => JOBS[state?.job];

// A picture and its overlay arrive together, so that they are never of different frames.
let scene = {};
let isLoading = false;

const stage = new Stage({
  paint(context, stage) {
    if (!scene.picture) return;
    context.drawImage(scene.picture, 0, 0, stage.width, stage.height);
    if (scene.job === state.job) job().paint(context, stage, scene);
  },
  drawsOnDrag() {
    if (isPlaying) pause();
    return job()?.drawsOnDrag?.();
  },
  onDrag: (ends) => job().onDrag(ends, scene),
  onClick: (click) => scene.picture && job().onClick?.(click, scene),
  onHover(pixel, event) {
    if (event) keepFiguresClearOf(event);
    if (scene.job === state?.job && job()?.onHover?.(pixel, scene)) stage.draw();
  },
  onZoom: refresh,
});

const loadScene = keptCurrent(async (key) => {
  const isSamePlace = key.job === scene.job && key.index === scene.index;
  const hasOverlay =
    isSamePlace && (key.overlayKey === null || key.overlayKey === scene.overlayKey);
  const loadPicture = async () => createImageBitmap(await (await request(key.address)).blob());
  isLoading = true;
  showBusy();
  try {
    const [picture, overlay] = await Promise.all([
      key.address === scene.address ? scene.picture : loadPicture(),
      hasOverlay
        ? scene.overlay
        : key.overlayKey === null
          ? null
          : JOBS[key.job].loadOverlay(key.overlayKey, key.index),
    ]);
    if (picture !== scene.picture) scene.picture?.close();
    scene = { ...key, picture, overlay };
    refresh();
  } finally {
    isLoading = false;
  }
});

function wantedScene() {
  const { width, height, preview_side: previewSide } = state.pictures;
  const [index, query] = [currentIndex(), pictureQuery()];
  const side = Math.max(width, height);
  if (side > previewSide && !stage.isFitted && side * stage.scale > previewSide && !isPlaying)
    query.set("full", "");
  const kind = state.job === "tracks" ? "tracks" : state.jobs.find((name) => name !== "tracks"); // stills share theirs
  return {
    job: state.job,
    index,
    address: `${kind}/picture/${index}?${query}`,
    overlayKey: job().overlayKey(index),
  };
}

function showBusy() {
  const isBusy = state.is_busy || link.pending > 0 || (isLoading && !isPlaying);
  document.body.ariaBusy = String(isBusy);
  $("busy").hidden = !(isBusy || isDownloading());
  setText(
    $("busy"),
    (state.is_busy && job().busyText()) || (isDownloading() ? "Writing…" : "Working…"),
  );
}

function showHeader() {
  setText($("name"), state.name);
  document.title = `${state.name} – segtrack`;
  const tab = (name) =>
    make(
      "button",
      { type: "button", role: "tab", onclick: () => send("open", {}, name) },
      JOBS[name].title,
    );
  showList(
    $("jobs"),
    state.jobs,
    String,
    tab,
    (button, name) => (button.ariaSelected = String(name === state.job)),
  );
  $("undo").disabled = !state.can_undo;
  $("redo").disabled = !state.can_redo;
}

onRefresh(() => {
  for (const part of document.querySelectorAll("[data-job]"))
    part.hidden = part.dataset.job !== state.job;
  showHeader();
  showLook();
  showPager();
  stage.setSize(state.pictures.width, state.pictures.height);
  loadScene(wantedScene());
  job().show(scene.job === state.job ? scene : {});
  showOutputs();
  showBusy();
  showProblem();
  stage.canvas.dataset.index = scene.index;
  stage.draw();
});

$("undo").onclick = () => send("undo");
$("redo").onclick = () => send("redo");
$("fit").onclick = () => stage.fit();
listenToKeys(() => job().onEscape?.());

watch();
