// The one place where the page says what went wrong.

import { $, setText } from "./dom.js";
import { isOutOfReach, link, report, state } from "./server.js";

const OUT_OF_REACH =
  "The viewer does not answer, and this page keeps trying. If you stopped it, start it again";

// The library names an option by its keyword, and the page by its label.
function inThePagesWords(message) {
  for (const input of document.querySelectorAll(`[data-job="${state.job}"] label [name]`)) {
    const label = input.labels[0].querySelector("span");
    const keyword = input.dataset.keyword ?? input.name;
    if (keyword.includes("_") || message.startsWith(keyword)) {
      message = message.replaceAll(keyword, label.textContent.trim().toLowerCase());
    }
  }
  const sentence = message.replace(/^[a-z]+(?= )/, (word) => word[0].toUpperCase() + word.slice(1));
  return sentence.replace(/(\d)\.0\b/g, "$1").replace(/\.?$/, ".");
}

export function showProblem() {
  const message = isOutOfReach()
    ? `${OUT_OF_REACH}${$("saved").hidden ? "" : " by the last command in the panel, which has your work"}`
    : (link.error ?? state.error);
  setText($("error"), message ? inThePagesWords(message) : "");
  $("problem").hidden = !message;
  $("dismiss").hidden = message !== link.error;
}

$("dismiss").onclick = () => report(null);
addEventListener("error", (event) => link.error || report(event.error ?? event.message));
addEventListener("unhandledrejection", (event) => link.error || report(event.reason));
