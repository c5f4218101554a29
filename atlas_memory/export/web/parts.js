// What the exported page and the notebook's explorer share: the diagram, the search box and the labels.
// Whatever comes from the project goes into the page as text, never as markup.

const KIND_LETTERS = { function: "f", class: "C", variable: "v", file: "F", module: "M", setting: "s", section: "§", rule: "r", data: "D" };
const CONFIDENCE_MEANINGS = {
  resolved: "follows from scopes, imports and types",
  inferred: "likely",
  observed: "seen running",
};
const LABEL_RUN = 30; // pixels for which an edge runs straight, under its label
export const RELATION_TYPES = ["calls", "imports", "extends", "implements", "uses", "reads", "writes", "depends_on"];

export function part(tag, className, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), { className }, properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** A long name wraps after its dots, slashes and underscores, so that none is ever cut short. */
export function wrappable(text) {
  return text.split(/(?<=[^_][._/])(?!_|py$)|(?<=[a-z])(?=[A-Z])/).flatMap((piece) => [piece, part("wbr", "")]);
}

/** An entity's short name, and what holds it. */
export function naming({ id, type }) {
  const [path, dotted] = id.split("::");
  const folders = path.split(/\/(?!$)/);
  const file = folders.pop();
  if (!dotted) {
    const name = file === "__init__.py" ? [...folders.splice(-1), file].join("/") : file;
    return { name, holder: folders.join("/") || (type === "module" ? "module" : "") };
  }
  const owners = dotted.split(".");
  const name = owners.pop();
  const where = owners.length && file !== "__init__.py" ? file : [...folders.slice(-1), file].join("/");
  return { name, holder: [owners.at(-1), where].filter(Boolean).join(" · ") };
}

/** A docstring without the line breaks that only kept its source narrow. Lists and indented lines stay. */
export function reflowed(text) {
  return text.replace(/(?<=^\S.{39,})\n(?=[\p{L}"'`(])(?![\w ]+:)/gmu, " ");
}

export function kindBadge(type) {
  return part("span", `atlas-kind atlas-${type}`, { title: type, ariaHidden: "true" }, KIND_LETTERS[type]);
}

function entityLabel(entity) {
  const { name, holder } = naming(entity);
  const lines = [part("b", "", {}, wrappable(name)), holder && part("small", "", {}, wrappable(holder))];
  return [kindBadge(entity.type), part("span", "atlas-label", {}, lines)];
}

export function entityChip(entity, onPick) {
  const properties = { type: "button", title: entity.id, onclick: () => onPick(entity.id) };
  return part("button", "atlas-chip", properties, kindBadge(entity.type), naming(entity).name);
}

export function entityRows(entities, onPick) {
  const row = (entity) => part("button", "atlas-offer", { type: "button", title: entity.id, onclick: () => onPick(entity.id) }, entityLabel(entity));
  return part("div", "atlas-rows", {}, entities.map(row));
}

export function entityHeading({ id, type, path, cell, line_start: line }, linked = (text) => text) {
  const place = [path ?? "outside the project", cell && ` · cell ${cell}`, line && `:${line}`];
  const title = part("h3", "", {}, wrappable(id.split("::")[1] ?? naming({ id, type }).name));
  const where = part("small", "", {}, `${type} · `, linked(wrappable(place.filter(Boolean).join(""))));
  return part("header", "atlas-heading", {}, kindBadge(type), part("div", "", {}, title, where));
}

export function confidenceLegend() {
  return Object.entries(CONFIDENCE_MEANINGS).map(([name, title]) => {
    const sample = shape("path", { d: "M1 4H25", class: `atlas-edge atlas-${name}` });
    return part("span", "atlas-key", { title }, shape("svg", { width: 26, height: 8 }, sample), name);
  });
}

/** A switch for each relation type, in the colour of its edges. */
export function typeSwitches(chosen, onChange) {
  return RELATION_TYPES.map((type) => {
    const on = chosen.includes(type);
    const onclick = () => onChange(RELATION_TYPES.filter((other) => chosen.includes(other) !== (other === type)));
    return part("button", `atlas-switch atlas-${type}`, { type: "button", ariaPressed: `${on}`, onclick }, type);
  });
}

/** A box that offers entities as one types. The caller answers `onQuery(text)` with `offer(text, entities)`. */
export function searchBox(label, { onQuery, onPick }) {
  const input = part("input", "", { type: "search", placeholder: label, ariaLabel: label, spellcheck: false });
  const list = part("div", "atlas-offers", { role: "listbox", hidden: true });
  let [offers, offeredFor, active, picksFirst] = [[], "", 0, false];

  function pick({ id }) {
    [input.value, list.hidden] = ["", true];
    onPick(id);
  }
  function draw() {
    const rows = offers.map((entity, index) => {
      const properties = { role: "option", ariaSelected: `${index === active}`, onclick: () => pick(entity) };
      return part("div", "atlas-offer", { title: entity.id, ...properties }, entityLabel(entity));
    });
    list.replaceChildren(...(rows.length ? rows : [part("p", "", {}, "Nothing matches.")]));
    list.hidden = false;
  }
  function offer(query, entities) {
    if (query !== input.value.trim()) return; // an answer to earlier typing
    [offers, offeredFor, active] = [entities, query, 0];
    if (picksFirst && offers.length) pick(offers[0]);
    else draw();
    picksFirst = false;
  }

  input.oninput = input.onfocus = () => {
    picksFirst = false;
    if (input.value.trim()) onQuery(input.value.trim());
    else list.hidden = true;
  };
  input.onblur = () => (list.hidden = true);
  list.onmousedown = (event) => event.preventDefault(); // or the blur would hide the list before the click
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: offers.length - 1 }[event.key];
    if (event.key === "Escape") list.hidden = true;
    else if (event.key === "Enter" && !event.isComposing && input.value.trim()) {
      if (offeredFor !== input.value.trim()) picksFirst = true;
      else if (offers.length) pick(offers[active]);
    } else if (step && !list.hidden) {
      event.preventDefault();
      active = (active + step) % offers.length;
      draw();
    }
  };
  return { element: part("div", "atlas-search", {}, input, list), offer };
}

/**
 * Lanes of cards with edges between them. The browser lays the cards out, and the edges follow.
 * A scene is { lanes: [{ title, cards }], edges: [{ source, target, type, confidence, line, sites }], vertical }.
 * A card is an entity { key, id, type, central, lit } or a fold { key, count, where }. `onEdge` may be left out.
 */
export function diagram({ onPick, onUnfold, onEdge }) {
  const wires = shape("svg", { class: "atlas-wires" });
  const sheet = part("div", "atlas-sheet");
  const element = part("div", "atlas-diagram", {}, sheet);
  let scene = { lanes: [], edges: [] };
  let cards = new Map();
  let centre = null;

  function card(data) {
    const made = data.id ? entityCard(data, onPick) : foldCard(data, onUnfold);
    made.onmouseenter = made.onfocus = () => emphasise(data.central ? null : data.key);
    made.onmouseleave = made.onblur = () => emphasise(null);
    cards.set(data.key, made);
    return made;
  }
  function lane({ title, cards: members }) {
    const heading = title && part("div", "atlas-lane-title", {}, title);
    const nothing = !members.length && part("div", "atlas-nothing", {}, "nothing found");
    return part("div", "atlas-lane", {}, heading, nothing, members.map(card));
  }
  function emphasise(key) {
    scene.edges.forEach(({ source, target }, index) => {
      wires.children[index]?.classList.toggle("atlas-faded", key !== null && source !== key && target !== key);
    });
  }
  function drawWires() {
    const seen = new Map();
    const origin = sheet.getBoundingClientRect();
    const box = (key) => {
      const { x, y, width, height } = cards.get(key).getBoundingClientRect();
      return { x: x - origin.x, y: y - origin.y, width, height };
    };
    const focused = [...wires.children].indexOf(document.activeElement);
    const laneOf = (key) => scene.lanes.findIndex((lane) => lane.cards.some((card) => card.key === key));
    const middle = scene.lanes.findIndex((lane) => lane.cards.some((card) => card.central));
    const drawn = scene.edges.map((edge) => {
      const pair = JSON.stringify([edge.source, edge.target]);
      seen.set(pair, (seen.get(pair) ?? -1) + 1);
      const made = wire(edge, box(edge.source), box(edge.target), scene.vertical, seen.get(pair), laneOf(edge.source) < middle);
      made.classList.toggle("atlas-far", !scene.vertical && ![edge.source, edge.target].some((key) => laneOf(key) === middle));
      if (onEdge && edge.sites) {
        const [from, to] = [edge.source, edge.target].map((key) => cards.get(key).querySelector(":scope:not(.atlas-fold) b")?.textContent ?? "a fold");
        Object.assign(made, { role: "button", tabIndex: 0, ariaLabel: `Where ${from} ${edge.type} ${to}` });
        made.onclick = () => onEdge(edge);
        made.onkeydown = ({ key }) => key === "Enter" && onEdge(edge);
      }
      return made;
    });
    wires.replaceChildren(...drawn);
    drawn[focused]?.focus({ preventScroll: true });
  }
  function show(next) {
    const hadKeyboard = sheet.contains(document.activeElement);
    [scene, cards] = [next, new Map()];
    sheet.classList.toggle("atlas-vertical", Boolean(scene.vertical));
    sheet.style.setProperty("--lanes", scene.vertical ? 1 : scene.lanes.length);
    sheet.replaceChildren(wires, ...scene.lanes.map(lane));
    const middle = sheet.querySelector(".atlas-central");
    if (hadKeyboard) middle?.focus({ preventScroll: true });
    const place = `${middle?.title} ${scene.lanes.length} ${scene.vertical}`;
    if (middle && place !== centre) {
      const { offsetLeft, offsetWidth } = middle.parentElement;
      element.scrollTo(offsetLeft + (offsetWidth - element.clientWidth) / 2, 0);
    }
    centre = place;
    drawWires();
  }
  new ResizeObserver(drawWires).observe(sheet);
  element.onscroll = drawWires; // short lanes stay in sight while a long one scrolls
  return { element, show };
}

function entityCard(entity, onPick) {
  const classes = ["atlas-card", entity.central && "atlas-central", entity.lit && "atlas-lit"];
  const properties = { type: "button", title: entity.id, onclick: () => onPick(entity.id) };
  return part("button", classes.filter(Boolean).join(" "), properties, entityLabel(entity));
}

function foldCard({ key, count, where }, onUnfold) {
  const lines = [part("b", "", {}, `${count} more`), where && part("small", "", {}, wrappable(where))];
  const properties = { type: "button", title: "Unfold", onclick: () => onUnfold(key) };
  return part("button", "atlas-card atlas-fold", properties, part("span", "atlas-label", {}, lines));
}

/**
 * A curve with an arrowhead, from one card's far side to the next one's near side. `twins` counts the earlier
 * ones between the same cards. Its line number stands at the end away from the centre, where edges are apart.
 */
function wire({ type, confidence, line, sites }, from, to, vertical, twins, isInward) {
  const [along, length, across, breadth] = vertical ? ["y", "height", "x", "width"] : ["x", "width", "y", "height"];
  const at = (a, b) => (vertical ? `${b} ${a}` : `${a} ${b}`);
  const [start, tip] = [from[along] + from[length], to[along] - 1];
  const [first, last] = [from, to].map((card) => card[across] + card[breadth] / 2 + 12 * twins);
  const end = tip - 6;
  const run = vertical ? 0 : LABEL_RUN;
  const [leaves, arrives] = isInward ? [start + run, end] : [start, end - run];
  const half = (leaves + arrives) / 2;
  const curve = `M${at(start, first)}L${at(leaves, first)}C${at(half, first)} ${at(half, last)} ${at(arrives, last)}L${at(end, last)}`;
  const spot = vertical ? { x: last + 20, y: end - 4 } : { x: (isInward ? start : arrives) + run / 2 + 1, y: (isInward ? first : last) - 3 };
  return shape(
    "g",
    { class: `atlas-${type}` },
    shape("title", {}, `${type}, ${confidence}`),
    shape("path", { class: "atlas-reach", d: curve }),
    shape("path", { class: `atlas-edge atlas-${confidence}`, d: curve }),
    shape("path", { class: "atlas-arrow", d: `M${at(tip, last)}L${at(end, last - 3.5)}L${at(end, last + 3.5)}z` }),
    shape("text", { class: "atlas-site", ...spot }, sites > 1 ? `×${sites}` : line ? `:${line}` : ""),
  );
}
