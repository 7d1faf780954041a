// One model's card: its picture, scores, controls and reasons.

import { ask, coalesced } from "./api.js";
import { buildControls } from "./controls.js";
import { bar, element, find, glyph, paragraph } from "./dom.js";
import { listenToKeys, listenToPointer } from "./editing.js";
import { watchGrowth } from "./growth.js";
import { Plot } from "./plot.js";
import { decodeRegions } from "./regions.js";
import { on, scene, state } from "./state.js";

export class Panel {
  fit = {};
  reasons = null;

  constructor(model) {
    this.model = model;
    this.card = find("#panel").content.firstElementChild.cloneNode(true);
    this.card.id = model.name;
    this.part("h2").append(model.title);
    this.part(".controls").append(...buildControls(model));
    this.part(".copy").onclick = () => this.copyAsPython();
    this.part(".enlarge").onclick = () => this.toggleSize();
    this.part(".inside").hidden = !["tree", "forest"].includes(model.name);
    this.part(".inside").onclick = () => watchGrowth(model.name);
    this.part("canvas").ariaLabel = `${model.title}: the points and the predictions`;
    this.plot = new Plot(this.part("canvas"));
    listenToPointer(this.plot);
    listenToKeys(this.plot);

    const refit = coalesced(this.part(".picture"), () => this.refit());
    const explain = coalesced(this.part(".why"), () => this.explain());
    const refresh = () => {
      this.draw();
      refit();
      explain();
    };
    on("data", refresh);
    on(model.name, refresh);
    on("star", () => {
      this.draw();
      explain();
    });
  }

  part(selector) {
    return this.card.querySelector(selector);
  }

  /** At most one panel is large. It moves to the top, with a row to itself. */
  toggleSize() {
    for (const card of this.card.parentElement.children) {
      const isLarge = card === this.card && !card.classList.contains("large");
      card.classList.toggle("large", isLarge);
      card.querySelector(".enlarge").textContent = isLarge ? "Shrink" : "Enlarge";
    }
    this.card.scrollIntoView({ block: "nearest" });
  }

  draw() {
    // Until the next answer comes, the last one stands, unless it was for another view.
    const current = (answer) => (answer?.view === state.data.view ? answer : {});
    const { regions, marks = [] } = current(this.fit);
    const reasons = (state.star && current(this.reasons).marks) || [];
    this.plot.draw({ ...state.data, regions, marks: [...marks, ...reasons], star: state.star });
  }

  async refit() {
    const request = scene(this.model.name);
    const answer = await ask("panel", request);
    if (!answer) return;
    const { regions, marks, scores = [], remark = "", hint = "" } = answer;
    this.fit = { view: request.view, marks, regions: regions && decodeRegions(regions) };
    this.part(".hint").textContent = hint;
    this.part(".copy").disabled = Boolean(hint);
    this.part(".scores").replaceChildren(
      ...scores.map(bar),
      element("p", { className: "remark" }, remark),
    );
    this.draw();
  }

  async explain() {
    const request = { ...scene(this.model.name), star: state.star };
    const answer = state.star && (await ask("why", request));
    const why = this.part(".why");
    this.reasons = answer?.verdict ? { ...answer, view: request.view } : null;
    // Speak the reasons only in the panel that has the keyboard.
    why.ariaLive = this.plot.canvas === document.activeElement ? "polite" : "off";
    if (this.reasons) {
      const { verdict, label, sentences, votes, bars } = answer;
      const icon = label === null ? [] : [glyph(label), " "];
      why.replaceChildren(
        element("p", { className: "verdict" }, ...icon, verdict),
        ...sentences.map(paragraph),
        element("div", { className: "votes" }, ...votes.map(glyph)),
        ...bars.map(bar),
      );
    } else {
      why.replaceChildren(paragraph(this.model.idea[state.data.task]));
    }
    this.draw();
  }

  async copyAsPython() {
    const answer = await ask("python", scene(this.model.name));
    if (!answer?.code) return;
    const copied = await navigator.clipboard?.writeText(answer.code).then(
      () => true,
      () => false,
    );
    find("#copied").textContent = copied ? "Copied to the clipboard" : "Select this and copy it";
    find("#python pre").textContent = answer.code;
    find("#python").showModal();
  }
}
