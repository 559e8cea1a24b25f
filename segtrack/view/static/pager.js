// Going through the frames of a clip, or the slices of a volume.

import { $, setText } from "./dom.js";
import { changeLook, look } from "./look.js";
import { keptCurrent, lookUpJson, refresh, sleep, state } from "./server.js";

const UNTIMED_RATE = 10;

let times = [];
export let isPlaying = false;

const last = () => state.pictures.count - 1;
const playingTime = (index) =>
  state.pictures.plays_in_time ? (times[index] ?? Infinity) : index / UNTIMED_RATE;

// A tab that was reloaded may be ahead of a clip that is still being read.
export const currentIndex = () => Math.min(look.index, last());

const goTo = (index) =>
  changeLook({ index: Math.min(Math.max(Math.round(index) || 0, 0), last()) });

const loadTimes = keptCurrent(async () => {
  times = await lookUpJson("tracks", "times");
  showPager();
});

export function showPager() {
  const { kind, count, is_timed: isTimed } = state.pictures;
  const index = currentIndex();
  if (kind === "frames") loadTimes(count);
  $("pager").hidden = kind === "slices" && count === 1;
  $("scrub").max = $("frame").max = last();
  $("scrub").value = index;
  if (document.activeElement !== $("frame")) $("frame").value = index;
  setText($("page-kind"), kind === "frames" ? "Frame" : "Slice");
  setText(
    $("time"),
    isTimed && index < times.length ? `${times[index].toFixed(3)} s` : `of ${count}`,
  );
  for (const unit of document.querySelectorAll(".area")) setText(unit, count > 1 ? "px³" : "px²");
  setText($("play"), isPlaying ? "Pause" : "Play");
}

let run = 0;

export function pause() {
  isPlaying = false;
  run++;
  refresh();
}

// Frames that cannot be shown in time are dropped.
export async function togglePlay() {
  if (isPlaying) return pause();
  const own = ++run;
  const seconds = () => performance.now() / 1000;
  let index = currentIndex() === last() ? 0 : currentIndex();
  const began = seconds() - playingTime(index);
  isPlaying = true;
  goTo(index);
  while (own === run) {
    while (index < last() && playingTime(index + 1) <= seconds() - began) index++;
    if (index !== look.index) goTo(index);
    if (index === last()) pause();
    await sleep(5);
  }
}

export function stepTo(index) {
  isPlaying && pause();
  goTo(index);
}

$("play").onclick = togglePlay;
$("scrub").oninput = $("frame").oninput = ({ target }) =>
  target.value && stepTo(target.valueAsNumber);
$("frame").onblur = refresh;
