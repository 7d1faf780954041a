// The drawing tools, and the keys that work anywhere on the page.

import { element, find, glyph, onPress, press } from "./dom.js";
import { chooseTool, edit, future, moveStar, on, past, redo, state, undo } from "./state.js";

const ADVICE = matchMedia("(hover: hover)").matches
  ? {
      add: "Click any picture to add a point, or drag one. Hover to see why each model answers as it does.",
      erase: "Click a point, or sweep over several, to erase. A right click erases with any tool.",
      ask: "Click to pin the star. Its reasons stay while you move the sliders. Esc puts it away.",
    }
  : {
      add: "Tap a picture to add a point, or drag one.",
      erase: "Tap a point to erase it.",
      ask: "Tap anywhere to see each model's reasons.",
    };

function showTool() {
  press(find("#classes"), state.tool);
  press(find("#tools"), state.tool);
  find("#advice").textContent = ADVICE[state.tool] ?? ADVICE.add;
}

let shownClasses = null;

function showData() {
  const { classes, points } = state.data;
  if (classes !== shownClasses) {
    shownClasses = classes;
    find("#classes").replaceChildren(
      ...classes.map((name, value) => element("button", { value }, glyph(value), " ", name)),
    );
    chooseTool("0");
  }
  find("#undo").disabled = !past.length;
  find("#redo").disabled = !future.length;
  find("#clear").disabled = !points.length;
}

function obeyShortcut(event) {
  const key = event.key.toLowerCase();
  if (!state.data || event.altKey || event.target.closest("dialog")) return;
  if (event.ctrlKey || event.metaKey) {
    if (key === "z") (event.shiftKey ? redo : undo)();
    if (key === "y") redo();
  } else if (event.target.matches("select")) {
    return; // There, a key picks an option.
  } else if (key === "escape") {
    moveStar(null, { pin: true });
  } else if (["+", "=", "-"].includes(key)) {
    find(`#neighbors [aria-label="K ${key === "-" ? "down" : "up"}"]`).click();
  } else if (Number(key) - 1 in state.data.classes) {
    chooseTool(String(Number(key) - 1));
  }
}

export function startToolbar() {
  onPress(find("#classes"), chooseTool);
  onPress(find("#tools"), (tool) => {
    const isPutDown = tool === state.tool;
    if (isPutDown) moveStar(null, { pin: true });
    chooseTool(isPutDown ? "0" : tool);
  });
  find("#undo").onclick = undo;
  find("#redo").onclick = redo;
  find("#clear").onclick = () => edit({ points: [] });
  document.addEventListener("keydown", obeyShortcut);
  on("tool", showTool);
  on("data", showData);
}
