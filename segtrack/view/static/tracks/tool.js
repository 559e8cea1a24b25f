// What a drag or a click on the clip does now: "correct" a target, draw the "scale", set the "origin",
// or with no name, add a target.

import { changeLook, look } from "../look.js";

export const tool = { name: null, key: null, ...look.tool };

export const useTool = (name, key = null) =>
  changeLook({ tool: Object.assign(tool, { name, key }) });

export const toggleTool = (name, key = null) =>
  tool.name === name && tool.key === key ? useTool(null) : useTool(name, key);
