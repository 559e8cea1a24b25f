// The downloads, and the commands.

import { $, make, setText, showList } from "./dom.js";
import { post, refresh, report, state, whenSent } from "./server.js";

const BOXES = { name: "boxes.csv", label: "Boxes", about: "Your marks, for --boxes" };
const waiting = new Set();

// The server writes the file from the work as it is once it has settled, so it matches the page.
async function download(event) {
  event.preventDefault();
  const { href } = event.currentTarget;
  if (waiting.has(href)) return;
  waiting.add(href);
  refresh();
  try {
    await whenSent();
    await post(href);
    make("a", { href, download: "" }).click();
  } catch (error) {
    report(error);
  } finally {
    waiting.delete(href);
    refresh();
  }
}

function showCommand(code, parts) {
  if (code.textContent === parts.join(" ")) return;
  code.replaceChildren(...parts.flatMap((part) => [" ", make("span", {}, part)]).slice(1));
}

export const isDownloading = () => waiting.size > 0;

export function showOutputs() {
  const hasMarks = state.targets?.length > 0;
  const exports = hasMarks ? [...state.exports, BOXES] : state.exports;
  const pathOf = ({ name }) => `${state.job}/download/${name}`;
  const create = (one) =>
    make("a", {
      className: "button",
      href: pathOf(one),
      title: one.about,
      download: "",
      onclick: download,
    });
  showList($("downloads"), exports, pathOf, create, (link, { name, label }) => {
    const [written, total] = [state.exporting[name], state.tracked];
    link.ariaBusy = String(waiting.has(link.href));
    link.style.setProperty("--done", `${written && total ? (100 * written) / total : 0}%`);
    setText(link, label);
  });
  $("outputs").hidden = !exports.length;
  $("shell").hidden = !state.command.length;
  $("saved").hidden = !hasMarks || Boolean(state.save_error);
  showCommand($("command"), state.command);
  showCommand($("reopening"), state.reopening ?? []);
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.onclick = async () => {
    await whenSent();
    await navigator.clipboard.writeText(state[button.dataset.copy].join(" "));
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
}

// Selecting by hand would copy a line break between some of the parts.
for (const code of document.querySelectorAll("code")) {
  code.oncopy = (event) => {
    event.clipboardData.setData("text/plain", code.textContent);
    event.preventDefault();
  };
}
