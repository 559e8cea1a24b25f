// Which picture this tab shows, and how: its place in the clip, bands and contrast.
// None of it changes a result, so it is the tab's own, and outlasts a reload in its session storage.

import { $, showChoices } from "./dom.js";
import { refresh, state } from "./server.js";

const USUAL = { bands: [], contrast: 0, black: 0 };
const stored = JSON.parse(sessionStorage.getItem(location.pathname));

export const look = { ...USUAL, index: 0, hasOutlines: true, selected: null, ...stored };

export function changeLook(changes) {
  sessionStorage.setItem(location.pathname, JSON.stringify(Object.assign(look, changes)));
  refresh();
}

export function pictureQuery() {
  const query = new URLSearchParams(look.bands.map((band) => ["band", band]));
  for (const name of ["contrast", "black"]) if (look[name]) query.set(name, look[name]);
  return query;
}

const mix = [...$("mix").children];

export function showLook() {
  const { bands, usual_bands: usual } = state.pictures;
  const each = bands.map((name, band) => [band, name]);
  const together = bands.length === 2 ? "Both bands" : "Colour";
  showChoices($("band"), [["", together], ...each]);
  $("band-choice").hidden = bands.length < 2;
  $("band").value = look.bands.length === 1 ? look.bands[0] : "";
  $("mix").hidden = bands.length <= 3 || look.bands.length === 1;
  mix.forEach((select, at) => {
    showChoices(select, each);
    select.value = look.bands[at] ?? usual[at];
  });
  $("contrast").value = look.contrast;
  $("black").value = look.black;
  $("outlines").checked = look.hasOutlines;
  $("reset-look").disabled = !pictureQuery().size;
}

$("band").onchange = ({ target }) =>
  changeLook({ bands: target.value ? [Number(target.value)] : [] });
$("mix").onchange = () => changeLook({ bands: mix.map((select) => Number(select.value)) });
$("contrast").oninput = $("black").oninput = ({ target }) =>
  changeLook({ [target.id]: target.valueAsNumber });
$("outlines").onchange = ({ target }) => changeLook({ hasOutlines: target.checked });
$("reset-look").onclick = () => changeLook(USUAL);
