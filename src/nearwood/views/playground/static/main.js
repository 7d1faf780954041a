// The page gathers points and draws answers. Every model runs in Python, on the server.

import { ask } from "./api.js";
import { find } from "./dom.js";
import { startGrowth } from "./growth.js";
import { Panel } from "./panel.js";
import { startSources } from "./sources.js";
import { state } from "./state.js";
import { startToolbar } from "./toolbar.js";

const setup = await ask("setup");
if (setup) {
  Object.assign(state, { palette: setup.palette, maxPoints: setup.max_points });
  find("#panels").append(...setup.models.map((model) => new Panel(model).card));
  startToolbar();
  startGrowth();
  startSources(setup);
}
