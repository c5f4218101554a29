// The map of a project, for the exported page and the notebook's explorer. It is SVG, so it follows the theme.

import { part, shape } from "./parts.js";

const [MAP_MARGIN, LARGEST_SCALE, MOST_ZOOM, ZOOM_STEP, PAN_STEP, DRAG_PIXELS] = [24, 9, 40, 1.5, 60, 4];
const [MOST_LABELS, LETTER_WIDTH, LINE_HEIGHT, LABEL_GAP] = [18, 6.6, 15, 6];

/**
 * `show(drawing, marks)` takes what `Overview.drawing` gives. The marks are lists of spots' keys,
 * { selected, lit, changed, stale, kept }, and `arrows`, a list of pairs. What is not `kept` is dimmed.
 * `onOpen(island)` may be left out; a click on an island's name then zooms to it.
 */
export function projectMap({ onPick, onOpen, onClear }) {
  const [ground, dots, arrows] = [shape("g", {}), shape("g", { class: "atlas-spots" }), shape("g", { class: "atlas-flows" })];
  const [world, rings, labels] = [shape("g", {}), shape("g", { class: "atlas-rings" }), shape("g", { class: "atlas-names" })];
  const canvas = shape("svg", { tabindex: 0, role: "group", "aria-label": "Map. Arrow keys move it, and + and - zoom." }, world, rings, labels);
  const zoomer = (label, text, onclick) => {
    const made = part("button", "", { type: "button", title: label, ariaLabel: label, onclick }, text);
    made.dataset.repeats = "";
    return made;
  };
  const zoomers = [zoomer("Zoom in", "+", () => zoom(ZOOM_STEP)), zoomer("Zoom out", "−", () => zoom(1 / ZOOM_STEP)), zoomer("Fit", "⌂", fit)];
  const element = part("div", "atlas-map", {}, canvas, part("div", "atlas-zoom", {}, zoomers));
  world.append(ground, dots, arrows);
  let [drawing, marks, spots, islands] = [null, {}, new Map(), []];
  let camera = null; // the point in the middle, and the zoom from the size at which all fits
  let frame = 0;

  function show(next, nextMarks = {}) {
    marks = nextMarks;
    if (next !== drawing) {
      const isSameMap = drawing && ["fold", "within", "grouping"].every((name) => drawing[name] === next[name]);
      drawing = next;
      drawWorld();
      if (!isSameMap) fit(); // an edit does not undo the user's zoom
    }
    const kept = marks.kept && new Set([...marks.kept, ...(marks.lit ?? [])]);
    element.classList.toggle("atlas-dimmed", Boolean(kept));
    for (const spot of spots.values()) spot.dot.classList.toggle("atlas-kept", Boolean(kept?.has(spot.key)));
    place();
  }

  function drawWorld() {
    islands = drawing.islands.map(([key, label, colour, opens, x, y, r]) => ({ key, label, colour, opens, x, y, r }));
    const colours = new Map(islands.map(({ key, colour }) => [key, colour]));
    spots = new Map(
      drawing.spots.map(([key, label, entity, island, x, y, r]) => {
        const dot = shape("circle", { cx: x, cy: y, r, fill: colours.get(island), "data-spot": key }, shape("title", {}, key));
        return [key, { key, label, entity, x, y, r, dot }];
      }),
    );
    const lines = drawing.links.map((link) => link.map((key) => spots.get(key))).map(([a, b]) => `M${a.x} ${a.y}L${b.x} ${b.y}`);
    const shores = islands.map(({ x, y, r, colour }) => shape("circle", { cx: x, cy: y, r, fill: colour, class: "atlas-shore" }));
    ground.replaceChildren(...shores, shape("path", { d: lines.join(""), class: "atlas-links" }));
    dots.replaceChildren();
    for (const { dot } of spots.values()) dots.append(dot);
  }

  function scale() {
    const [, , width, height] = drawing.bounds;
    const room = (size) => Math.max(size - 2 * MAP_MARGIN, 1);
    return Math.min(room(element.clientWidth) / width, room(element.clientHeight) / height, LARGEST_SCALE) * camera.zoom;
  }
  function look(next) {
    camera = next;
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(place);
  }
  function fit() {
    const [left, top, width, height] = drawing.bounds;
    look({ x: left + width / 2, y: top + height / 2, zoom: 1 });
  }
  function pan(right, down) {
    look({ ...camera, x: camera.x + right / scale(), y: camera.y + down / scale() });
  }
  /** The point this many pixels from the middle stays where it is. */
  function zoom(factor, right = 0, down = 0) {
    pan(right, down);
    camera.zoom = Math.min(Math.max(camera.zoom * factor, 0.5), MOST_ZOOM);
    pan(-right, -down);
  }

  // Labels, rings and arrowheads keep their size at any zoom, so they are drawn anew for each.
  function place() {
    const { clientWidth: width, clientHeight: height } = element;
    if (!drawing || !width) return;
    const k = scale();
    const [left, top] = [width / 2 - camera.x * k, height / 2 - camera.y * k];
    const onScreen = ({ x, y, r }) => ({ x: left + x * k, y: top + y * k, r: r * k });
    const marked = (kind) => (marks[kind] ?? []).map((key) => spots.get(key)).filter(Boolean);
    const kinds = ["selected", "lit", "changed", "stale"];
    world.setAttribute("transform", `translate(${left} ${top}) scale(${k})`);

    const paths = (marks.arrows ?? []).map(([a, b]) => mapArrow(spots.get(a), spots.get(b), k));
    arrows.replaceChildren(shape("path", { d: paths.join("") }));
    const ring = (kind) => (spot) => {
      const { x, y, r } = onScreen(spot);
      return shape("circle", { cx: x, cy: y, r: r + 3, class: `atlas-${kind}` });
    };
    rings.replaceChildren(...kinds.flatMap((kind) => marked(kind).map(ring(kind))));

    const writer = labelWriter(width, height);
    const nameSpot = (spot, kind, gap) => {
      const { x, y, r } = onScreen(spot);
      writer.add(spot.label, x, [y + r + LINE_HEIGHT - 2, ...(kind ? [y - r - 6] : [])], gap, { class: kind, "data-spot": spot.key });
    };
    const important = new Set(kinds.flatMap(marked).slice(0, MOST_LABELS));
    for (const spot of important) nameSpot(spot, "atlas-marked", 0);
    for (const island of islands) {
      const { x, y, r } = onScreen(island);
      const attributes = { class: "atlas-island", "data-island": island.key, style: `--hue:${island.colour}` };
      writer.add(island.label, x, [y - r + 2, y + r + 9, y - r + LINE_HEIGHT + 2], 0, attributes);
    }
    const named = new Set(islands.map(({ key }) => key)); // a file may be an island of its own
    const most = writer.labels.length + MOST_LABELS;
    for (const spot of spots.values()) {
      if (writer.labels.length >= most) break; // the most central come first, so zooming in shows lesser ones
      if (!important.has(spot) && !named.has(spot.key) && (!marks.kept || spot.dot.classList.contains("atlas-kept"))) nameSpot(spot, "", LABEL_GAP);
    }
    const hadKeyboard = labels.contains(document.activeElement) && document.activeElement.textContent;
    labels.replaceChildren(...writer.labels);
    if (hadKeyboard) (writer.labels.find((label) => label.textContent === hadKeyboard) ?? canvas).focus({ preventScroll: true });
  }

  function press({ dataset }) {
    const island = islands.find(({ key }) => key === dataset.island);
    const spot = spots.get(dataset.spot ?? (drawing.fold === "files" && dataset.island)); // an island of one file
    if (spot) onPick(spot);
    else if (!island) onClear?.();
    else if (island.opens && onOpen) onOpen(island.key);
    else look({ x: island.x, y: island.y, zoom: Math.min(Math.max(drawing.bounds[3] / (2.4 * island.r), 1), MOST_ZOOM) });
  }

  let dragged = 0;
  canvas.onpointerdown = () => (dragged = 0);
  canvas.onpointermove = ({ buttons, movementX, movementY, pointerId }) => {
    if (buttons !== 1) return;
    dragged += Math.hypot(movementX, movementY);
    if (dragged <= DRAG_PIXELS) return;
    canvas.setPointerCapture(pointerId);
    pan(-movementX, -movementY);
  };
  canvas.onclick = ({ target, detail }) => dragged <= DRAG_PIXELS && detail < 2 && press(target);
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !element.contains(document.activeElement)) return; // the page is being scrolled
    event.preventDefault();
    const { x, y, width, height } = element.getBoundingClientRect();
    zoom(Math.exp(-event.deltaY / 300), event.clientX - x - width / 2, event.clientY - y - height / 2);
  };
  canvas.onkeydown = (event) => {
    const action = {
      ArrowLeft: () => pan(-PAN_STEP, 0),
      ArrowRight: () => pan(PAN_STEP, 0),
      ArrowUp: () => pan(0, -PAN_STEP),
      ArrowDown: () => pan(0, PAN_STEP),
      "+": () => zoom(ZOOM_STEP),
      "=": () => zoom(ZOOM_STEP),
      "-": () => zoom(1 / ZOOM_STEP),
      Home: fit,
      Escape: onClear,
      Enter: () => event.target !== canvas && press(event.target),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  };
  new ResizeObserver(place).observe(element);
  return { element, show };
}

/** Collects labels. `add` puts one on the first of its `lines` that is on screen and free, or leaves it out. */
function labelWriter(width, height) {
  const [labels, taken] = [[], []];
  function add(text, x, lines, gap, attributes) {
    const half = (text.length * LETTER_WIDTH) / 2;
    const middle = Math.max(half + 4, Math.min(x, width - half - 4));
    const isClear = (line, box) => Math.abs(middle - box.middle) > half + box.half + gap || Math.abs(line - box.line) > LINE_HEIGHT + gap;
    const line = lines.find((line) => line > LINE_HEIGHT - 4 && line < height && taken.every((box) => isClear(line, box)));
    if (line === undefined || x < 0 || x > width) return;
    taken.push({ middle, half, line });
    labels.push(shape("text", { x: middle, y: line, tabindex: 0, role: "button", ...attributes }, text));
  }
  return { labels, add };
}

/** A line from one spot's edge to another's, with a head of a few pixels at the scale `k`. */
function mapArrow(from, to, k) {
  const angle = Math.atan2(to.y - from.y, to.x - from.x);
  const step = ({ x, y }, length, turn = 0) => ({ x: x + length * Math.cos(angle + turn), y: y + length * Math.sin(angle + turn) });
  const tip = step(to, -to.r - 1 / k);
  const [start, end, one, other] = [step(from, from.r), tip, step(tip, -7 / k, 0.4), step(tip, -7 / k, -0.4)].map(({ x, y }) => `${x} ${y}`);
  return `M${start}L${end}M${one}L${end}L${other}`;
}
