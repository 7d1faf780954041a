// Everything that the page remembers, and the history for undo.

export const state = {
  palette: [],
  maxPoints: 0,
  data: null, // The points, and their view, names and task. Replaced on each edit, never changed.
  controls: {}, // By model, then by control.
  tool: "0", // A class's position, "erase" or "ask".
  pinned: null, // Where the star rests when no pointer is over a picture.
  star: null,
};

const events = new EventTarget();
export const announce = (name) => events.dispatchEvent(new Event(name));
export const on = (name, listener) => events.addEventListener(name, listener);

export const past = [];
export const future = [];

/** Begin an edit that one undo takes back, however many changes it has. */
export function remember() {
  if (state.data) past.push(state.data);
  future.length = 0;
}

export function change(parts) {
  const view = state.data?.view;
  state.data = { ...state.data, ...parts };
  if (state.data.view !== view) state.star = state.pinned = null;
  announce("data");
}

export function edit(parts) {
  remember();
  change(parts);
}

function travel(from, to) {
  if (!from.length) return;
  to.push(state.data);
  change(from.pop());
}
export const undo = () => travel(past, future);
export const redo = () => travel(future, past);

export function chooseTool(tool) {
  state.tool = tool;
  announce("tool");
}

export function moveStar(place, { pin = false } = {}) {
  if (pin) state.pinned = place;
  state.star = place ?? state.pinned;
  announce("star");
}

/** What the server needs to know to fit one model. */
export function scene(model) {
  const { task, points, view, axes, classes, scaled } = state.data;
  return { model, controls: state.controls[model], task, points, view, axes, classes, scaled };
}
