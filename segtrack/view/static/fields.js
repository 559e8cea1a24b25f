// Inputs that show a part of the work. While the user has a hand on one, the state leaves it alone.

import { refresh, send } from "./server.js";

const held = new WeakMap(); // from each input in use, to its latest change

export function show(input, value) {
  if (held.has(input)) return;
  if (input.type === "checkbox") input.checked = value;
  else if (input.value !== String(value ?? "")) input.value = value ?? "";
}

export const numberIn = (input) => (input.value === "" ? null : Number(input.value));

export function hold(input) {
  input.addEventListener("input", () => held.set(input, {}));
}

// Send an edit. Once it is answered, its inputs show the work again, unless they have changed since.
export async function commit(inputs, edit) {
  const changes = inputs.map((input) => held.get(input));
  for (const change of changes) if (change) change.isSent = true;
  await send("edit", edit);
  inputs.forEach((input, at) => held.get(input) === changes[at] && held.delete(input));
  refresh();
}

// A slider sends as it moves, and one drag is one step to undo. Any other input sends when it is left.
export function bind(input, makeEdit) {
  hold(input);
  if (input.type === "range") {
    let gesture = null;
    input.addEventListener("input", () =>
      commit([input], { ...makeEdit(), gesture: (gesture ??= crypto.randomUUID()) }),
    );
    input.addEventListener("change", () => (gesture = null));
    return;
  }
  input.addEventListener("change", () => input.reportValidity() && commit([input], makeEdit()));
  input.addEventListener("blur", () => held.get(input)?.isSent || held.delete(input));
}

export function bindValue(input, name, read = numberIn) {
  bind(input, () => ({ kind: "Set", values: { [name]: read(input) } }));
}
