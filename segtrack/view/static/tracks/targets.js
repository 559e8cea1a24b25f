// The list of targets. The selected one also shows its marks, each of which can be deleted.

import { $, chip, setCurrent, setText, showList } from "../dom.js";
import { bind, show } from "../fields.js";
import { changeLook, look } from "../look.js";
import { currentIndex, stepTo } from "../pager.js";
import { edit, state } from "../server.js";
import { toggleTool, tool } from "./tool.js";

export const labelOf = ({ name, id }) => name || `Target ${id}`;

function createRow({ key }) {
  const row = $("target").content.firstElementChild.cloneNode(true);
  const part = (name) => row.querySelector(`.${name}`);
  bind(part("name"), () => ({ kind: "Rename", key, name: part("name").value }));
  bind(part("category"), () => ({ kind: "Classify", key, category: part("category").value }));
  part("correct").onclick = () => toggleTool("correct", key);
  part("remove").onclick = (event) => {
    event.stopPropagation();
    edit("Remove", { key });
  };
  part("end").onclick = () => edit("End", { key, frame: currentIndex() });
  part("later").onclick = () => edit("Remove", { key, after: currentIndex() });
  // On a click, not on focus: the rows would shift before the button was let go.
  row.onclick = row.onkeyup = () => look.selected === key || changeLook({ selected: key });
  return row;
}

function showMarks(list, { key, marks }) {
  const create = ([frame, kind, point]) =>
    chip(
      `Frame ${frame}: ${kind}${point ? ` ${point.join(", ")}` : ""}`,
      () => edit("Erase", { key, frame, point }),
      () => stepTo(frame),
    );
  showList(list, marks, String, create, (item, [frame]) =>
    setCurrent(item, frame === currentIndex()),
  );
}

function updateRow(row, target) {
  const part = (name) => row.querySelector(`.${name}`);
  const [isSelected, isCorrected] = [target.key === look.selected, target.key === tool.key];
  setCurrent(row, isSelected);
  setText(part("badge"), String(target.id));
  part("badge").style.background = target.colour;
  part("name").placeholder = `Target ${target.id}`;
  show(part("name"), target.name);
  part("correct").ariaPressed = String(isCorrected);
  setText(part("correct"), isCorrected ? "Done" : "Correct");
  if (!isSelected) return;
  const [first, [last]] = [target.start, target.marks.at(-1)];
  show(part("category"), target.category);
  showMarks(part("marks"), target);
  part("end").disabled = currentIndex() <= first;
  part("later").disabled = currentIndex() < first || currentIndex() >= last;
}

export const showTargets = () =>
  showList($("targets"), state.targets, ({ key }) => key, createRow, updateRow);
