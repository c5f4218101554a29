// Holds the ipysigma widget inside the explorer. anywidget embeds only its own kind, so this asks
// Jupyter's widget manager for the view.

import { emptyState, fill, h } from "../dom.js";

const NO_SIGMA =
  "The map needs WebGL, and ipysigma in the environment that JupyterLab runs in: " +
  "run `pip install ipysigma` there and restart it. The focus view works without either.";

export function mapHost(model, signal) {
  const element = h("div", { class: "explorer-map" });
  const manager = model.widget_manager;
  let [wanted, view] = [null, null];

  async function show(id) {
    if (id === wanted) return;
    wanted = id;
    try {
      const sigma = await manager.get_model(id);
      await sigma.state_change;
      // Where ipysigma is not installed, the manager gives a model that stands for the error.
      if (!sigma.get("data") || sigma.get("error") || !hasWebGl()) throw new Error(NO_SIGMA);
      const next = await manager.create_view(sigma);
      if (id !== wanted) return next.remove();
      view?.remove();
      view = next;
      fill(element, view.el);
      view.trigger("displayed");
    } catch {
      if (id === wanted) fill(element, emptyState("alert", "The map cannot be drawn here", NO_SIGMA));
    }
  }

  // Sigma notices only when the whole window changes size.
  new ResizeObserver(() => element.contains(view?.el ?? null) && view.renderer?.refresh()).observe(element);
  signal.addEventListener("abort", () => view?.remove());
  return { element, show };
}

function hasWebGl() {
  const context = document.createElement("canvas").getContext("webgl");
  context?.getExtension("WEBGL_lose_context")?.loseContext(); // a page may hold only a few
  return Boolean(context);
}
