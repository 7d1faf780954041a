// One model's sliders and menus, built from the server's description of them.

import { element } from "./dom.js";
import { announce, on, state } from "./state.js";

const wording = (value) => (value === null ? "any" : String(value));

function slider({ title, values }, index, choose) {
  const range = element("input", { type: "range", min: 0, max: values.length - 1, value: index });
  const shown = element("output");
  const show = () => (shown.value = range.ariaValueText = wording(values[range.value]));
  range.ariaLabel = title;
  range.oninput = () => {
    show();
    choose(values[range.value]);
  };
  const nudge = (sign, direction, by) => {
    const onclick = () => {
      range.stepUp(by);
      range.oninput();
    };
    return element("button", { ariaLabel: `${title} ${direction}`, onclick }, sign);
  };
  show();
  return [
    element("span", {}, `${title} `, shown),
    element("div", {}, nudge("−", "down", -1), range, nudge("+", "up", 1)),
  ];
}

function menu({ title, values }, index, choose) {
  const select = element("select", { ariaLabel: title }, ...values.map((value) => new Option(value)));
  select.selectedIndex = index;
  select.onchange = () => choose(values[select.selectedIndex]);
  return [element("span", {}, title), element("div", {}, select)];
}

export function buildControls(model) {
  const chosen = (state.controls[model.name] = {});
  return model.controls.map((control) => {
    chosen[control.name] = control.default;
    const build = typeof control.default === "string" ? menu : slider;
    const parts = build(control, control.values.indexOf(control.default), (value) => {
      chosen[control.name] = value;
      announce(model.name);
    });
    const row = element("div", { className: "control", title: control.help }, ...parts);
    // A control that would change nothing is not shown.
    const showIfUsed = () => {
      const facts = { ...chosen, task: state.data.task };
      row.hidden = Object.entries(control.when).some(([name, any]) => !any.includes(facts[name]));
    };
    on("data", showIfUsed);
    on(model.name, showIfUsed);
    return row;
  });
}
