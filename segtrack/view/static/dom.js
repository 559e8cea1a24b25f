// Small helpers for the page's elements.
// Users' text reaches the page only through textContent and value, so it stays text.

export const $ = (id) => document.getElementById(id);

export const make = (tag, properties = {}, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

export const counted = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const themeColour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Writing the same text again would drop a selection, and a click that has begun.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Give a list a child for each item. One whose key stays is never replaced, so it keeps its focus.
export function showList(list, items, keyOf, create, update = () => {}) {
  const wanted = new Map(items.map((item) => [String(keyOf(item)), item]));
  const old = new Map([...list.children].map((child) => [child.dataset.key, child]));
  for (const [key, child] of old) if (!wanted.has(key)) child.remove();
  let place = list.firstElementChild;
  for (const [key, item] of wanted) {
    const child = old.get(key) ?? create(item);
    child.dataset.key = key;
    if (child === place) place = place.nextElementSibling;
    else list.insertBefore(child, place);
    update(child, item);
  }
}

// A list's item that becomes the current one is brought into view. Only its list scrolls.
export function setCurrent(item, isCurrent) {
  if (isCurrent && item.ariaCurrent !== "true") {
    requestAnimationFrame(() => {
      if (!item.isConnected) return;
      const [own, list] = [item, item.parentElement].map((one) => one.getBoundingClientRect());
      item.parentElement.scrollTop += Math.min(
        own.top - list.top,
        Math.max(own.bottom - list.bottom, 0),
      );
    });
  }
  item.ariaCurrent = String(isCurrent);
}

// Each choice is [value, text].
export const showChoices = (select, choices) =>
  showList(select, choices, String, ([value, text]) => new Option(text, value));

// Something that the user made, with a button that deletes it.
export function chip(text, onDelete, onOpen) {
  const label = make("button", {
    type: "button",
    className: "link",
    textContent: text,
    onclick: onOpen,
  });
  const remove = make("button", {
    type: "button",
    className: "icon",
    textContent: "×",
    onclick: onDelete,
  });
  remove.ariaLabel = `Delete ${text}`;
  return make("li", {}, label, remove);
}

// Whether a click adds to a mask or removes from it. Returns a test of a click.
export function sideChoice(group) {
  group.append($("side-buttons").content.cloneNode(true));
  const choose = (chosen) =>
    [...group.children].forEach((one) => (one.ariaPressed = String(one === chosen)));
  for (const button of group.children) button.onclick = () => choose(button);
  choose(group.firstElementChild);
  return (click) => group.firstElementChild.ariaPressed === "true" && !click.isOther;
}
