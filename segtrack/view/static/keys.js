// The keyboard, and what the mouse must not do to it or to a button.

import { changeLook, look } from "./look.js";
import { currentIndex, stepTo, togglePlay } from "./pager.js";
import { send, state } from "./server.js";

const TYPED_IN = 'select, input:not([type="range"], [type="checkbox"])';
const PRESSED = 'button, a, input[type="range"], input[type="checkbox"]';
const STEPS = { arrowleft: -1, arrowright: 1 };

export function listenToKeys(onEscape) {
  addEventListener("keydown", (event) => {
    const { target, ctrlKey, metaKey, shiftKey } = event;
    const key = event.key.toLowerCase();
    if (!state || target.matches(TYPED_IN)) return;
    if (ctrlKey || metaKey) {
      if (key !== "z" && key !== "y") return;
      send(key === "y" || shiftKey ? "redo" : "undo");
    } else if (key === "h") changeLook({ hasOutlines: !look.hasOutlines });
    else if (key === "escape") onEscape();
    else if (key === " " && target === document.body) togglePlay();
    else if (key in STEPS && target.type !== "range")
      stepTo(currentIndex() + STEPS[key] * (shiftKey ? 10 : 1));
    else return;
    event.preventDefault();
  });
}

// A control that the mouse has used gives the keys back. Or else Space would press it again.
addEventListener("pointerup", () =>
  setTimeout(() => document.activeElement.matches(PRESSED) && document.activeElement.blur()),
);

// After a click, another button may have come to lie under the pointer.
addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target.closest("button:not(#undo, #redo)"))
      event.stopPropagation();
  },
  { capture: true },
);
