// The card of figures that floats over the picture.

import { $, make } from "./dom.js";
import { keptCurrent, link, lookUpJson, state } from "./server.js";

let isWanted = false;

const load = keptCurrent(async (key) => {
  const lines = key ? await lookUpJson(key.job, "figures", key.query) : [];
  const cells = lines.flatMap(([title, text]) => [make("dt", {}, title), make("dd", {}, text)]);
  $("figures").replaceChildren(...cells);
  $("figures").hidden = !(isWanted && cells.length);
});

// Figures of older work would mislead, so there are none while the job is busy.
export function showFigures(query) {
  isWanted = Boolean(query) && !state.is_busy && !link.pending;
  $("figures").hidden = !(isWanted && $("figures").childElementCount);
  load(isWanted ? { job: state.job, version: state.version, query } : null);
}

export function keepFiguresClearOf(event) {
  const isOnLeft = event.offsetX < event.target.clientWidth / 2;
  const isHigh = event.offsetY < 340;
  $("figures").classList.toggle("right", isOnLeft && isHigh);
}
