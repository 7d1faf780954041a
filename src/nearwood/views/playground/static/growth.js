// Stepping through the growth of the decision tree, or of one of the forest's trees.

import { ask, coalesced } from "./api.js";
import { element, find, glyph, onPress, paragraph, press } from "./dom.js";
import { Plot } from "./plot.js";
import { on, scene, state } from "./state.js";

const shown = { model: "tree", member: 0, step: 1 };
const cuts = new Plot(find("#cuts"));
const charts = [0, 1].map(() => {
  const [caption, canvas] = [element("p"), element("canvas", { role: "img" })];
  const box = element("div", {}, caption, canvas);
  find("#gains").append(box);
  return { box, caption, plot: new Plot(canvas) };
});

function outlineLine({ depth, text, label, current }) {
  const icon = label === null ? [] : [" ", glyph(label)];
  const line = element("li", { className: current ? "current" : "" }, text, ...icon);
  line.style.marginLeft = `${14 * depth}px`;
  return line;
}

function show(answer, data) {
  const { step = 0, steps = 0, story = [answer.hint], gains = [], outline = [] } = answer;
  cuts.draw({ ...data, marks: answer.marks, counts: answer.counts, active: answer.active });
  find("#story").replaceChildren(...story.map(paragraph));
  charts.forEach(({ box, caption, plot }, feature) => {
    box.hidden = !gains[feature];
    if (box.hidden) return;
    caption.textContent = plot.canvas.ariaLabel = gains[feature].caption;
    plot.draw(gains[feature]);
  });
  const list = find("#outline");
  list.replaceChildren(...outline.map(outlineLine));
  list.scrollTop = (list.querySelector(".current")?.offsetTop ?? 0) - list.clientHeight / 2;
  find("#progress").value = steps ? `${step} of ${steps}` : "";
  find("#back").disabled = step <= 1;
  find("#forward").disabled = step >= steps;
}

const refresh = coalesced(find("#growth"), async () => {
  const [data, asked] = [state.data, shown.step];
  press(find("#sources"), shown.model);
  find("#next-tree").hidden = shown.model !== "forest";
  const answer = await ask("growth", { ...scene(shown.model), ...shown });
  if (!answer) return;
  if (shown.step === asked) shown.step = answer.step || 1; // The tree may have fewer questions.
  Object.assign(find("#step"), { max: answer.steps || 1, value: shown.step });
  show(answer, data);
});

function turnTo(parts) {
  Object.assign(shown, parts);
  refresh();
}

export function watchGrowth(model) {
  turnTo({ model, step: 1 });
  find("#growth").scrollIntoView({ behavior: "smooth" });
  find("#step").focus({ preventScroll: true });
}

export function startGrowth() {
  onPress(find("#sources"), (model) => turnTo({ model, step: 1 }));
  find("#next-tree").onclick = () => turnTo({ member: shown.member + 1, step: 1 });
  find("#back").onclick = () => turnTo({ step: Math.max(1, shown.step - 1) });
  find("#forward").onclick = () => turnTo({ step: shown.step + 1 });
  find("#step").oninput = ({ target }) => turnTo({ step: target.valueAsNumber });
  // Scoring every question is slow beside a fit, so it waits until someone is looking.
  let isInSight = false;
  const refreshIfSeen = () => isInSight && state.data && refresh();
  new IntersectionObserver((sightings) => {
    isInSight = sightings.at(-1).isIntersecting;
    refreshIfSeen();
  }).observe(find("#growth"));
  for (const name of ["data", "tree", "forest"]) on(name, refreshIfSeen);
}
