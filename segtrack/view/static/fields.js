// Inputs that show a part of the work. While the user has a hand on one, the state leaves it alone.

import { refresh, report, send, subjectOf } from "./server.js";

const held = new WeakMap(); // from each input in use, to its latest change

export function show(input, value) {
  if (held.has(input)) return;
  if (input.type === "checkbox") input.checked = value;
  else if (input.value !== String(value ?? "")) input.value = value ?? "";
}

class Mistyped extends Error {}

// A browser's own number field drops a comma that is not its language's, so that 0,5 becomes 5.
export function readNumber(text, input) {
  const label = input.labels[0]?.querySelector("span").textContent;
  if (/^[1-9]\d{0,2},\d{3}$/.test(text))
    throw new Mistyped(`${label} ${text} could mean two things: type it with no comma`);
  const number = Number(text.replace(",", "."));
  const isWhole = input.inputMode === "numeric";
  if (isWhole ? Number.isSafeInteger(number) : Number.isFinite(number)) return number;
  throw new Mistyped(`${label} must be a ${isWhole ? "whole " : ""}number, not ${text}`);
}

const numberIn = (input) => (input.value.trim() ? readNumber(input.value.trim(), input) : null);

// Once its edit is answered, an input shows the work again, unless it has been changed since.
async function commit(input, makeEdit, gesture) {
  const change = Object.assign(held.get(input) ?? {}, { isSent: true });
  try {
    // Another tab may have opened another job meanwhile.
    await send("edit", { ...makeEdit(), gesture }, input.closest("[data-job]").dataset.job);
  } catch (error) {
    if (!(error instanceof Mistyped)) throw error;
    report(error, subjectOf({ kind: "Set", values: { [input.name]: null } }));
  }
  if (held.get(input) === change) held.delete(input);
  refresh();
}

// A slider sends as it moves, and one drag is one step to undo. Any other input sends when it is left.
export function bind(input, makeEdit) {
  input.addEventListener("input", () => held.set(input, {}));
  if (input.type === "range") {
    let gesture = null;
    input.addEventListener("input", () =>
      commit(input, makeEdit, (gesture ??= crypto.randomUUID())),
    );
    input.addEventListener("change", () => (gesture = null));
    return;
  }
  input.addEventListener("change", () => commit(input, makeEdit));
  input.addEventListener("blur", () => held.get(input)?.isSent || held.delete(input));
}

export function bindValue(input, name, read = numberIn) {
  bind(input, () => ({ kind: "Set", values: { [name]: read(input) } }));
}
