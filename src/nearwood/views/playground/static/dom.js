// Small builders. Text always goes in as text, never as markup: names come from the user's file.

import { state } from "./state.js";

export const find = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const paragraph = (text) => element("p", {}, text);

/** Mark the one button of a group that has this value. */
export function press(group, value) {
  for (const button of group.children) button.ariaPressed = String(button.value === String(value));
}

export function onPress(group, act) {
  group.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button) act(button.value);
  });
}

/** A class's coloured shape. */
export function glyph(label) {
  const { colour, outline } = state.palette[label];
  const [svg, shape] = ["svg", "polygon"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("class", "glyph");
  svg.setAttribute("viewBox", "-1.4 -1.4 2.8 2.8");
  shape.setAttribute("points", outline.map(([x, y]) => `${x},${-y}`).join(" "));
  shape.setAttribute("fill", colour);
  shape.setAttribute("stroke", "white");
  shape.setAttribute("stroke-width", "0.2");
  svg.append(shape);
  return svg;
}

/** A name, a bar filled to `share`, and a figure. */
export function bar({ name, share, text, label = null }) {
  const fill = element("div");
  fill.style.width = `${100 * Math.max(0, share)}%`;
  if (label !== null) fill.style.background = state.palette[label].colour;
  return element(
    "div",
    { className: "bar" },
    element("span", { title: name }, name),
    element("div", { className: "track" }, fill),
    element("span", {}, text),
  );
}
