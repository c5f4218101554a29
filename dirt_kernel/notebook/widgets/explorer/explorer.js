// The explorer's frame: its bar, the two views on its stage, and their filters and legends.

import { banner, button, emptyState, fill, h, watch, widget } from "../dom.js";
import { colourLegend, confidenceLegend, diagram, entityChip, naming, searchBox, typeSwitches } from "../../../../atlas_memory/export/web/parts.js";
import { detailsPanel } from "./details.js";
import { mapHost } from "./map.js";

const TYPING_PAUSE_MS = 80;

export default widget(({ model, root, send, signal }) => {
  const view = () => model.get("_view");
  const act = (action, values) => {
    root.setAttribute("aria-busy", "true");
    send(action, values);
  };
  const select = (entity) => act("select", { entity });

  function finder(box, label, onPick) {
    let timer;
    const onQuery = (query) => {
      clearTimeout(timer);
      timer = setTimeout(() => send("search", { box, query }), TYPING_PAUSE_MS);
    };
    return searchBox(label, { onQuery, onPick });
  }
  const finders = {
    entity: finder("entity", "Search", select),
    path: finder("path", "Path to…", (path_to) => act("select", { entity: model.get("_details").id, path_to })),
  };
  const back = button("Back", () => act("move", { steps: -1 }), { kind: "quiet", symbol: "back", bare: true });
  const forward = button("Forward", () => act("move", { steps: 1 }), { kind: "quiet", symbol: "forward", bare: true });
  const focus = diagram({ onPick: select, onUnfold: (key) => act("unfold", { key }) });
  const map = mapHost(model, signal);
  const [tabs, filters, problem, noPath, looked, legend] = ["tabs", "filters", "problem", "no-path", "looked", "legend"].map(
    (name) => h("div", { class: `explorer-${name}` }),
  );
  const spinner = h("span", { class: "dirt-spinner explorer-busy" });
  const bar = h("div", { class: "dirt-bar" }, tabs, h("span", {}, back, forward), finders.entity.element, finders.path.element, spinner);
  const stage = h("div", { class: "explorer-stage" }, map.element, focus.element, noPath);
  const main = h("div", { class: "explorer-main" }, filters, stage, looked, legend);
  const body = h("div", { class: "explorer-body" }, main, detailsPanel(model, { act, send, select }));
  const nothing = h("div");
  root.classList.add("atlas", "explorer");
  fill(root, bar, problem, body, nothing);

  function focusFilters({ types, depth, path_to: end }) {
    const reach = end
      ? [h("span", { class: "dirt-muted" }, "Path to"), entityChip(end, select)]
      : choice("Depth", [1, 2, 3], depth, (depth) => act("adjust", { depth }));
    const switches = h("span", { class: "atlas-chips" }, typeSwitches(types, (types) => act("adjust", { types })));
    return [switches, h("span", { class: "dirt-row" }, reach)];
  }

  function mapFilters({ fold, grouping }) {
    return [
      choice("Show", ["entities", "files", "packages"], fold, (fold) => act("remap", { fold, grouping })),
      choice("Colour by", ["package", "community"], grouping, (grouping) => act("remap", { fold, grouping })),
    ].map((group) => h("span", { class: "dirt-row" }, group));
  }

  function draw() {
    const { advice, tab, scene, lit } = view();
    bar.hidden = body.hidden = Boolean(advice);
    fill(nothing, advice && emptyState("search", "No code to explore", advice));
    if (advice) return;

    const onMap = tab === "map";
    fill(tabs, segments("View", ["Map", "Focus"], onMap ? "Map" : "Focus", (name) => act("open", { tab: name.toLowerCase() })));
    [back.disabled, forward.disabled] = [!view().back, !view().forward];
    finders.path.element.hidden = !model.get("_details");
    fill(filters, onMap ? mapFilters(model.get("_map")) : focusFilters(view()));
    fill(legend, onMap ? colourLegend(model.get("_map").legend) : confidenceLegend());
    looked.hidden = !lit.length;
    fill(looked, h("span", { class: "dirt-caption" }, "The model looked up"), lit.map((entity) => entityChip(entity, select)));

    body.classList.toggle("explorer-wide", !onMap && !scene.vertical && scene.lanes.length > 3);
    map.element.hidden = !onMap;
    focus.element.hidden = onMap || !scene.lanes.length;
    const blocked = !onMap && !scene.lanes.length;
    fill(noPath, blocked && noPathState(view().path_to));
    if (onMap) map.show(model.get("_map"));
    else focus.show(scene);
  }

  watch(model, ["_view", "_map"], draw);
  watch(model, ["_problem"], () => fill(problem, model.get("_problem") ? banner("error", model.get("_problem")) : null));
  model.on("msg:custom", ({ done, box, query, offers }) => {
    if (done) root.removeAttribute("aria-busy");
    if (offers) finders[box].offer(query, offers);
  });

  const identity = `${Math.random()}`;
  const report = (visible) => send("sight", { view: identity, visible });
  const sight = new IntersectionObserver((changes) => report(changes.at(-1).isIntersecting));
  sight.observe(root);
  signal.addEventListener("abort", () => {
    sight.disconnect();
    report(false);
  });
});

function noPathState(end) {
  const advice = "No chain of the chosen relations joins the two, in either direction. Switch on more types, or go back.";
  return emptyState("alert", `No path to ${naming(end).name}`, advice);
}

function segments(label, values, chosen, onChoose) {
  const one = (value) => h("button", { type: "button", "aria-pressed": `${value === chosen}`, onclick: () => onChoose(value) }, `${value}`);
  return h("span", { class: "explorer-segments", role: "group", "aria-label": label }, values.map(one));
}

function choice(label, ...rest) {
  return [h("span", { class: "dirt-muted" }, label), segments(label, ...rest)];
}
