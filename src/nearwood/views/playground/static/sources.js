// Choosing the points: a preset, or two columns of the user's file.

import { ask, coalesced } from "./api.js";
import { find, onPress, press } from "./dom.js";
import { edit, on, state } from "./state.js";

const FILE = "file";
const COLUMNS = ["across", "up", "target"];

export function startSources({ presets, file }) {
  let wanted = { task: file?.task ?? "classification", name: file ? FILE : presets[0].name };

  const offered = (task) => [
    ...(file && (task === "regression" || file.targets.length) ? [{ name: FILE, ...file }] : []),
    ...presets.filter((preset) => preset.task === task),
  ];
  const fetchPoints = coalesced(find("header"), async () => {
    const columns = Object.fromEntries(COLUMNS.map((id) => [id, find(`#${id}`).value]));
    const source = { ...wanted, ...columns };
    const data = await ask("points", source);
    if (data) edit({ ...data, source });
  });
  const load = (parts) => {
    wanted = { ...wanted, ...parts };
    fetchPoints();
  };

  let shownSource = null;
  on("data", () => {
    const { source, task, lesson, scaled } = state.data;
    find("#scaled").checked = scaled;
    if (source === shownSource) return;
    shownSource = source;
    wanted = { task, name: source.name };
    press(find("#tasks"), task);
    find("#presets").replaceChildren(...offered(task).map(({ title, name }) => new Option(title, name)));
    find("#presets").value = source.name;
    find("#lesson").textContent = lesson;
    find("#columns").hidden = source.name !== FILE;
    find("#target").parentElement.hidden = task === "regression";
    for (const id of COLUMNS) find(`#${id}`).value = source[id];
  });

  for (const id of file ? COLUMNS : []) {
    const names = id === "target" ? file.targets : file.numbers;
    find(`#${id}`).append(...names.map((name) => new Option(name, name)));
    find(`#${id}`).value = file[id];
    find(`#${id}`).onchange = () => load({});
  }
  onPress(find("#tasks"), (task) => task !== wanted.task && load({ task, name: offered(task)[0].name }));
  find("#presets").onchange = ({ target }) => load({ name: target.value });
  find("#scaled").onchange = ({ target }) => edit({ scaled: target.checked });
  load({});
}
