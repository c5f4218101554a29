// The explorer's frame: its bar, the two views on its stage, and their filters and legends.

import { banner, button, codeLink, emptyState, fill, h, watch, widget } from "../dom.js";
import { projectMap } from "../../../../atlas_memory/export/web/map.js";
import { confidenceLegend, diagram, entityChip, naming, searchBox, typeSwitches } from "../../../../atlas_memory/export/web/parts.js";
import { detailsPanel } from "./details.js";

const TYPING_PAUSE_MS = 80;
const EXPORTS = { html: "Web page", graphml: "GraphML", json: "JSON" };

export default widget(({ model, root, send, signal }) => {
  const view = () => model.get("_view");
  const act = (action, values) => {
    root.setAttribute("aria-busy", "true");
    send(action, values);
  };
  const select = (entity) => act("select", { entity });

  const identity = `${Math.random()}`;
  let asking = null; // the search box that waits for offers
  function finder(label, onPick) {
    let timer;
    const onQuery = (query) => {
      asking = box;
      clearTimeout(timer);
      timer = setTimeout(() => send("search", { query }), TYPING_PAUSE_MS);
    };
    const box = searchBox(label, { onQuery, onPick });
    return box.element;
  }
  const pathFinder = finder("Path to…", (path_to) => act("select", { entity: model.get("_details").id, path_to }));
  const [back, forward] = [["Back", -1], ["Forward", 1]].map(([label, steps]) =>
    button(label, () => act("move", { steps }), { kind: "quiet", symbol: label.toLowerCase(), bare: true, repeats: true }),
  );
  const focus = diagram({
    onPick: select,
    onUnfold: (key) => act("unfold", { key }),
    onEdge: ({ source, target, type }) => send("sites", { source, target, type }),
  });
  const open = (within, fold = null) => act("remap", { within, fold });
  const map = projectMap({
    onOpen: open,
    onClear: () => model.get("_details") && act("deselect"),
    onPick({ key, entity }) {
      if (key !== entity && key.endsWith("/")) open(key, "files");
      else act("select", { entity, tab: "map" });
    },
  });
  const [tabs, filters, problem, noPath, sites, findings, looked, legend] = ["tabs", "filters", "problem", "no-path", "sites", "findings", "looked", "legend"].map(
    (name) => h("div", { class: `explorer-${name}` }),
  );
  const spinner = h("span", { class: "dirt-spinner explorer-busy" });
  const exporter = exportMenu((format) => act("export", { format, view: identity }));
  const bar = h("div", { class: "dirt-bar" }, tabs, h("span", {}, back, forward), finder("Search", select), pathFinder, spinner, exporter);
  const stage = h("div", { class: "explorer-stage" }, map.element, focus.element, noPath);
  const main = h("div", { class: "explorer-main" }, filters, stage, sites, findings, looked, legend);
  const body = h("div", { class: "explorer-body" }, main, detailsPanel(model, { act, send, select, finder }));
  const nothing = h("div");
  root.classList.add("atlas", "explorer");
  fill(root, bar, problem, body, nothing);
  fill(legend, confidenceLegend(), h("span", { class: "atlas-key" }, "Click an edge for its places in the code."));

  function focusFilters({ types, depth, path_to: end }) {
    const reach = end
      ? [h("span", { class: "dirt-muted" }, "Path to"), entityChip(end, select)]
      : choice("Depth", [1, 2, 3], depth, (depth) => act("adjust", { depth }));
    const switches = h("span", { class: "atlas-chips" }, typeSwitches(types, (types) => act("adjust", { types })));
    return [switches, h("span", { class: "dirt-row" }, reach)];
  }

  function mapFilters({ fold, grouping, within }) {
    const steps = within.split(/(?<=\/)/).filter(Boolean);
    const crumb = (label, count) => button(label, () => open(steps.slice(0, count).join("")), { kind: "quiet" });
    return [
      choice("Show", ["entities", "files", "packages"], fold, (fold) => act("remap", { fold })),
      choice("Group by", ["package", "community"], grouping, (grouping) => act("remap", { grouping })),
      choice("Mark", ["links", "impact", "data flow"], view().overlay, (overlay) => act("overlay", { overlay })),
      ...(within ? [[crumb("Whole project", 0), ...steps.map((step, index) => crumb(step, index + 1))]] : []),
    ].map((group) => h("span", { class: "dirt-row" }, group));
  }

  function findingsOf({ remarks = [], lists = [] }) {
    const pick = (entity) => act("select", { entity, tab: "map" });
    const row = ([title, count, entities]) =>
      h("div", { class: "atlas-chips" }, h("span", { class: "dirt-caption" }, `${title} · ${count}`), entities.map((one) => entityChip(one, pick)));
    return [...remarks.map((text) => h("div", { class: "dirt-muted" }, text)), ...lists.map(row)];
  }

  function draw() {
    const { advice, tab, scene, lit } = view();
    bar.hidden = body.hidden = Boolean(advice);
    fill(nothing, advice && emptyState("search", "No code to explore", advice));
    if (advice) return;

    const onMap = tab === "map";
    const restoreKeyboard = keepKeyboard(root);
    fill(tabs, segments("View", ["Map", "Focus"], onMap ? "Map" : "Focus", (name) => act("open", { tab: name.toLowerCase() })));
    [back.disabled, forward.disabled] = [!view().back, !view().forward];
    pathFinder.hidden = !model.get("_details");
    fill(filters, onMap ? mapFilters(model.get("_map")) : focusFilters(view()));
    fill(findings, onMap && findingsOf(model.get("_marks")));
    fill(sites);
    legend.hidden = onMap;
    looked.hidden = !lit.length;
    fill(looked, h("span", { class: "dirt-caption" }, "The model looked up"), lit.map((entity) => entityChip(entity, select)));

    body.classList.toggle("explorer-wide", !onMap && !scene.vertical && scene.lanes.length > 3);
    map.element.hidden = !onMap;
    focus.element.hidden = onMap || !scene.lanes.length;
    const blocked = !onMap && !scene.lanes.length;
    fill(noPath, blocked && noPathState(view().path_to));
    if (onMap) map.show(model.get("_map"), model.get("_marks"));
    else focus.show(scene);
    restoreKeyboard();
  }

  watch(model, ["_view", "_map", "_marks"], draw);
  watch(model, ["_problem"], () => fill(problem, model.get("_problem") ? banner("error", model.get("_problem")) : null));
  model.on("msg:custom", (message, buffers) => {
    if (message.done) root.removeAttribute("aria-busy");
    if (message.offers) asking?.offer(message.query, message.offers);
    if (message.sites) fill(sites, siteRows(message.sites)).scrollIntoView({ block: "nearest" });
    if (message.view === identity) download(message.download, buffers[0]);
  });

  const report = (visible) => send("sight", { view: identity, visible });
  const sight = new IntersectionObserver((changes) => report(changes.at(-1).isIntersecting));
  sight.observe(root);
  signal.addEventListener("abort", () => {
    sight.disconnect();
    report(false);
  });
});

/** A redraw replaces buttons. Call what this returns after it, and the keyboard is on the new one of the same name. */
function keepKeyboard(root) {
  const before = document.activeElement;
  const wasInside = root.contains(before);
  return () => {
    if (!wasInside || root.contains(document.activeElement)) return;
    const isSame = (each) => each.className === before.className && each.textContent === before.textContent;
    ([...root.querySelectorAll("button")].find(isSame) ?? root.querySelector("[aria-pressed=true]")).focus({ preventScroll: true });
  };
}

function siteRows({ type, rows, count }) {
  const row = ({ place, href, code }) => h("div", { class: "dirt-row" }, codeLink(href, place), h("code", { class: "dirt-clip dirt-grow", title: code }, code));
  const title = `${type} · ${count === 1 ? "1 place" : `${count} places`}${count > rows.length ? `, the first ${rows.length}` : ""}`;
  return [h("div", { class: "dirt-caption" }, title), ...rows.map(row)];
}

function exportMenu(onExport) {
  const items = Object.entries(EXPORTS).map(([format, label]) => button(label, () => (toggle(false), onExport(format)), { kind: "quiet" }));
  const menu = h("div", { class: "atlas-offers", hidden: true, onmousedown: (event) => event.preventDefault() }, items);
  const opener = button("Export", () => toggle(menu.hidden), { kind: "quiet", symbol: "download" });
  function toggle(isOpen) {
    opener.focus();
    menu.hidden = !isOpen;
  }
  const onfocusout = ({ currentTarget, relatedTarget }) => currentTarget.contains(relatedTarget) || (menu.hidden = true);
  return h("span", { class: "explorer-export", onfocusout, onkeydown: ({ key }) => key === "Escape" && toggle(false) }, opener, menu);
}

function download(name, bytes) {
  const href = URL.createObjectURL(new Blob([bytes]));
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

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
