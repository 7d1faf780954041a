// Adding, dragging and erasing points, by mouse, touch and keyboard.

import { complain } from "./api.js";
import { change, edit, moveStar, remember, state } from "./state.js";

const REACH = { mouse: 5, keyboard: 8, pen: 8, touch: 12 }; // Pixels within which a point is hit.
const STEP = 6;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const gap = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const isAdding = () => !["erase", "ask"].includes(state.tool);
const without = (index) => ({ points: state.data.points.toSpliced(index, 1) });
const moved = (index, place) => ({
  points: state.data.points.with(index, [...place, state.data.points[index][2]]),
});

function add(place) {
  const { points } = state.data;
  if (points.length >= state.maxPoints) {
    complain(`The playground holds ${state.maxPoints} points. Erase some first.`);
  } else {
    edit({ points: [...points, [...place, isAdding() ? Number(state.tool) : 0]] });
  }
}

/** The index of the point within reach of these pixels, or -1. Of equals, the one drawn on top. */
function pointAt(plot, pixels, reach) {
  const gaps = state.data.points.map((point) => gap(plot.toPixels(point), pixels));
  const least = Math.min(...gaps);
  return least <= reach ? gaps.lastIndexOf(least) : -1;
}

export function listenToPointer(plot) {
  const { canvas } = plot;
  let gesture = null; // From a press to its release.
  const pixelsOf = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const alter = (parts) => {
    if (!gesture.altered) remember();
    gesture.altered = true;
    change(parts);
  };
  const follow = (pixels) => {
    if (gesture.tool === "ask") {
      moveStar(plot.toPlace(pixels), { pin: true });
    } else if (gesture.tool === "erase") {
      const index = pointAt(plot, pixels, gesture.reach + 3);
      if (index >= 0) alter(without(index));
    } else if (gesture.dragged && state.data.points[gesture.held]) {
      alter(moved(gesture.held, plot.toPlace(pixels)));
    }
  };

  canvas.addEventListener("pointerdown", (event) => {
    const start = pixelsOf(event);
    if (!state.data || !event.isPrimary || !plot.contains(start)) return;
    const reach = REACH[event.pointerType] ?? REACH.mouse;
    const tool = event.button === 2 ? "erase" : isAdding() ? "add" : state.tool;
    gesture = { start, reach, tool, held: pointAt(plot, start, reach), dragged: false };
    canvas.setPointerCapture(event.pointerId);
    follow(start);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!state.data || !event.isPrimary) return;
    const pixels = pixelsOf(event);
    if (gesture) {
      gesture.dragged ||= gap(pixels, gesture.start) > gesture.reach / 2;
      follow(pixels);
    }
    if (event.pointerType === "touch") return;
    canvas.style.cursor = isAdding() && pointAt(plot, pixels, REACH.mouse) >= 0 ? "grab" : "";
    moveStar(plot.contains(pixels) ? plot.toPlace(pixels) : null);
  });
  canvas.addEventListener("pointerup", () => {
    if (gesture?.tool === "add" && !gesture.altered) add(plot.toPlace(gesture.start));
    gesture = null;
  });
  canvas.addEventListener("pointercancel", () => (gesture = null));
  canvas.addEventListener("pointerleave", () => state.data && moveStar(null));
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  // A finger on a point moves it. A finger anywhere else may still scroll the page.
  canvas.addEventListener(
    "touchstart",
    (event) => gesture?.held >= 0 && event.preventDefault(),
    { passive: false },
  );
}

export function listenToKeys(plot) {
  let held = -1; // Kept from key to key, so that a dragged point is not swapped for one it passes.
  plot.canvas.addEventListener("keydown", (event) => {
    if (!state.data || event.ctrlKey || event.metaKey || event.altKey) return;
    const { view, points } = state.data;
    const star = state.star ?? [(view[0] + view[1]) / 2, (view[2] + view[3]) / 2];
    const pixels = plot.toPixels(star);
    if (!points[held] || gap(points[held], star) > 0) held = pointAt(plot, pixels, REACH.keyboard);
    const pin = (place) => moveStar(place, { pin: true });

    if (event.key in ARROWS) {
      const place = plot.toPlace(pixels.map((at, axis) => at + STEP * ARROWS[event.key][axis]));
      if (event.shiftKey && held >= 0) (event.repeat ? change : edit)(moved(held, place));
      pin(place);
    } else if (event.key === "Enter" || event.key === " ") {
      add(plot.toPlace(pixels));
      pin(star);
    } else if (event.key === "Delete" || event.key === "Backspace") {
      if (held >= 0) edit(without(held));
    } else if (event.key.toLowerCase() === "n" && points.length) {
      held = (held + 1) % points.length;
      pin(points[held].slice(0, 2));
    } else {
      return;
    }
    event.preventDefault();
  });
}
