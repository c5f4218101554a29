// The map's labels and rings. Sigma's own labels run over each other and know only white paper.

import { shape } from "../../../../atlas_memory/export/web/parts.js";

const [MOST_LABELS, LETTER_WIDTH, LINE_HEIGHT, BREATHING_ROOM] = [22, 6.6, 15, 10];

/** `draw(renderer, marks)` follows each frame. The marks are lists of spots: { hovered, selected, lit }. */
export function mapLabels() {
  const element = shape("svg", { class: "explorer-labels" });

  function draw(renderer, marks) {
    const { width, height } = renderer.getDimensions();
    const [rings, labels, taken] = [[], [], []];

    function locate(key) {
      const spot = renderer.getNodeDisplayData(key);
      if (!spot) return null;
      const { x, y } = renderer.framedGraphToViewport(spot);
      const inside = x > 0 && x < width && y > 0 && y < height;
      return inside ? { x, y, radius: renderer.scaleSize(spot.size), text: spot.label, hidden: spot.hoverLabel } : null;
    }
    function label({ x, y, radius }, text, kind, margin) {
      const half = (text.length * LETTER_WIDTH) / 2;
      const middle = Math.max(half + 4, Math.min(x, width - half - 4));
      const isFree = (line) =>
        taken.every((box) => middle + half + margin < box.left || middle - half - margin > box.right || line + margin < box.top || line - LINE_HEIGHT - margin > box.bottom);
      const line = [y + radius + LINE_HEIGHT - 2, ...(kind ? [y - radius - 6] : [])].find(isFree);
      if (line === undefined) return;
      taken.push({ left: middle - half, right: middle + half, top: line - LINE_HEIGHT, bottom: line });
      taken.push({ left: x - radius, right: x + radius, top: y - radius, bottom: y + radius });
      labels.push(shape("text", { x: middle, y: line, class: kind }, text));
    }

    const marked = new Set();
    for (const [kind, keys] of Object.entries(marks)) {
      for (const key of keys) {
        const spot = locate(key);
        if (!spot) continue;
        rings.unshift(shape("circle", { cx: spot.x, cy: spot.y, r: spot.radius + 3, class: `explorer-${kind}` }));
        if (!marked.has(key)) label({ ...spot, radius: spot.radius + 3 }, spot.text || spot.hidden, "explorer-marked", 0);
        marked.add(key);
      }
    }
    // The graph lists the most central first, so zooming in makes room for lesser ones.
    renderer.getGraph().someNode((key) => {
      const spot = !marked.has(key) && locate(key);
      if (spot?.text) label(spot, spot.text, "", BREATHING_ROOM);
      return labels.length >= MOST_LABELS;
    });
    element.replaceChildren(...rings, ...labels);
  }
  return { element, draw };
}
