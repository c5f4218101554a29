// The exported page. The address holds the selected entity,
// so that the browser's back and forward buttons work and a view can be linked to.

import { projectMap } from "./map.js";
import { RELATION_TYPES, confidenceLegend, diagram, entityChip, entityHeading, entityRows, naming, part, reflowed, searchBox, typeSwitches } from "./parts.js";

const [FIRST_CARDS, CARDS_PER_UNFOLD, MOST_OFFERS] = [12, 50, 10];

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const listed = data.entities.map(([id, type, path, signature, docstring, line_start, cell]) => {
  return { id, type, path, signature, docstring, line_start, cell, in: [], out: [], uses: 0 };
});
const entities = new Map(listed.map((entity) => [entity.id, entity]));
for (const [source, target, type, confidence, line] of data.relations) {
  listed[source].out.push({ other: listed[target], type, confidence, line });
  listed[target].in.push({ other: listed[source], type, confidence, line });
  if (type !== "depends_on") listed[target].uses += 1;
}

let types = RELATION_TYPES.filter((type) => type !== "depends_on");
let room = {};

const go = (id) => (location.hash = new URLSearchParams({ entity: id }));
const byUse = (a, b) => b.uses - a.uses;
const switches = part("div", "atlas-chips");
const view = diagram({
  onPick: go,
  onUnfold(side) {
    room[side] += CARDS_PER_UNFOLD;
    draw();
  },
});
const map = projectMap({ onPick: ({ entity }) => go(entity) });
const search = searchBox("Search", { onPick: go, onQuery: (query) => search.offer(query, matches(query)) });

function matches(query) {
  const words = query.toLowerCase().split(/\s+/);
  const exact = (entity) => naming(entity).name.toLowerCase() === words.at(-1).split(".").at(-1);
  const found = listed.filter(({ id }) => words.every((word) => id.toLowerCase().includes(word)));
  const described = listed.filter(({ id, docstring }) => words.every((word) => `${id} ${docstring ?? ""}`.toLowerCase().includes(word)));
  const ranked = [found.filter(exact), found, described].flatMap((some) => some.sort(byUse));
  return [...new Set(ranked)].slice(0, MOST_OFFERS);
}

function sideOf(entity, side, title) {
  const relations = entity[side].filter(({ type }) => types.includes(type));
  const others = [...new Set(relations.map(({ other }) => other))].sort(byUse);
  const shown = others.slice(0, room[side]);
  const cards = shown.map(({ id, type }) => ({ key: `${side}:${id}`, id, type }));
  if (others.length > shown.length) cards.push({ key: side, count: others.length - shown.length });
  const edges = relations
    .filter(({ other }) => shown.includes(other))
    .map(({ other, ...relation }) => {
      const ends = [`${side}:${other.id}`, "centre"];
      const [source, target] = side === "in" ? ends : ends.reverse();
      return { source, target, ...relation };
    });
  return { lane: { title: `${title} · ${others.length}`, cards }, edges };
}

function sceneOf(entity) {
  const [before, after] = [sideOf(entity, "in", "Used by"), sideOf(entity, "out", "Uses")];
  const middle = { cards: [{ key: "centre", id: entity.id, type: entity.type, central: true }] };
  return { lanes: [before.lane, middle, after.lane], edges: [...before.edges, ...after.edges] };
}

function chips(title, members) {
  const row = part("div", "atlas-chips", {}, members.map((member) => entityChip(member, go)));
  return members.length ? [part("h4", "", {}, title), row] : [];
}

function detailsOf(entity) {
  const held = (side) => entity[side].filter(({ type }) => type === "depends_on").map(({ other }) => other);
  return [
    entityHeading(entity),
    entity.signature && part("pre", "", {}, entity.signature),
    entity.docstring && part("p", "", {}, reflowed(entity.docstring)),
    ...chips("Defined in", held("out")),
    ...chips("Defines", held("in")),
  ];
}

function introduction() {
  const counts = `${listed.length.toLocaleString()} entities, ${data.relations.length.toLocaleString()} relations`;
  const advice = listed.length
    ? `The map shows ${data.map.caption}. Click a spot or search to see what uses it, and what it uses.`
    : "Run “atlas index” in a folder with Python code, then export again.";
  const central = data.central.map((id) => entities.get(id));
  const ranking = central.length ? [part("h4", "", {}, "Most central"), entityRows(central, go)] : [];
  return [part("h2", "", {}, counts), part("p", "", {}, advice), ...ranking];
}

function draw() {
  const entity = entities.get(new URLSearchParams(location.hash.slice(1)).get("entity"));
  document.title = entity ? `${naming(entity).name} · Atlas` : "Atlas";
  map.element.hidden = Boolean(entity);
  view.element.hidden = switches.hidden = !entity;
  byId("legend").hidden = !entity;
  byId("details").replaceChildren(...(entity ? detailsOf(entity) : introduction()).filter(Boolean));
  switches.replaceChildren(...typeSwitches(types, chooseTypes));
  if (entity) view.show(sceneOf(entity));
  else map.show(data.map, { arrows: data.flows });
}

function chooseTypes(chosen) {
  types = chosen;
  draw();
}

function arrive() {
  room = { in: FIRST_CARDS, out: FIRST_CARDS };
  draw();
}

byId("bar").append(search.element, switches);
byId("stage").append(map.element, view.element);
byId("legend").append(...confidenceLegend());
addEventListener("hashchange", arrive);
arrive();
