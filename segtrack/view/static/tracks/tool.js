// What a drag or a click on the clip does now: "correct" a target, draw the "scale", set the "origin",
// or with no name, add a target.

import { refresh } from "../server.js";

export const tool = { name: null, key: null };

export function useTool(name, key = null) {
  Object.assign(tool, { name, key });
  refresh();
}

export const toggleTool = (name, key = null) =>
  tool.name === name && tool.key === key ? useTool(null) : useTool(name, key);
