// Holds the ipysigma widget inside the explorer. anywidget embeds only its own kind, so this asks
// Jupyter's widget manager for the view.

import { emptyState, fill, h } from "../dom.js";
import { mapLabels } from "./labels.js";

const NO_SIGMA =
  "The map needs WebGL, and ipysigma in the environment that JupyterLab runs in: " +
  "run `pip install ipysigma` there and restart it. The focus view works without either.";
const DIMMED_SPOT = "#262a2e48"; // a thin grey for either theme, premultiplied as WebGL blends it

export function mapHost(model, signal) {
  const element = h("div", { class: "explorer-map" });
  const manager = model.widget_manager;
  const labels = mapLabels();
  const marks = { hovered: [], selected: [], lit: [] };
  let [wanted, view] = [null, null];

  const drawLabels = () => view?.renderer && labels.draw(view.renderer, marks);

  function show({ model: id, selected, lit }) {
    // A click dims all but one spot's neighbours, which must end when the selection moves on.
    const moved = selected[0] !== marks.selected[0];
    if (moved && view?.selectedNode && view.selectedNode !== selected[0]) view.clearSelectedItem();
    Object.assign(marks, { selected, lit });
    if (id === wanted) return drawLabels();
    wanted = id;
    embed(id).catch(() => id === wanted && fill(element, emptyState("alert", "The map cannot be drawn here", NO_SIGMA)));
  }

  async function embed(id) {
    const sigma = await manager.get_model(id);
    await sigma.state_change;
    // Where ipysigma is not installed, the manager gives a model that stands for the error.
    if (!sigma.get("data") || sigma.get("error") || !hasWebGl()) throw new Error(NO_SIGMA);
    const next = await manager.create_view(sigma);
    if (id !== wanted) return next.remove();
    view?.remove();
    view = next;
    next.setLayout = () => {}; // ipysigma keeps positions under `layout`, where ipywidgets expects a widget
    fill(element, next.el, labels.element);
    next.trigger("displayed");
    await next.displayed;
    restyle(next.renderer);
  }

  function restyle(renderer) {
    const hover = (hovered) => {
      marks.hovered = hovered;
      drawLabels();
    };
    const reduce = renderer.getSetting("nodeReducer");
    renderer.setSetting("hoverRenderer", () => {});
    renderer.setSetting("nodeReducer", (key, data) => {
      const spot = reduce(key, data);
      return spot.label ? spot : { ...spot, color: DIMMED_SPOT };
    });
    renderer.on("afterRender", drawLabels);
    renderer.on("enterNode", ({ node }) => hover([node]));
    renderer.on("leaveNode", () => hover([]));
    hover([]);
  }

  // Sigma notices only when the whole window changes size.
  new ResizeObserver(() => element.offsetWidth && element.contains(view?.el ?? null) && view.renderer?.scheduleRefresh()).observe(element);
  signal.addEventListener("abort", () => view?.remove());
  return { element, show };
}

function hasWebGl() {
  const context = document.createElement("canvas").getContext("webgl");
  context?.getExtension("WEBGL_lose_context")?.loseContext(); // a page may hold only a few
  return Boolean(context);
}
