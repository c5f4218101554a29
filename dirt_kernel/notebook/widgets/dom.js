// What every widget's script shares. assets.py sends it along with each script that imports it.

/**
 * A widget's default export. `render({ model, root, send, signal })` fills `root`; `send(action, values)`
 * calls `_on_<action>` in Python; `signal` aborts when the view is removed.
 */
export function widget(render) {
  return {
    initialize({ model }) {
      watch(model, ["_static_copy"], () => updateStaticCopy(model));
    },
    render({ model, el }) {
      const removal = new AbortController(); // anywidget 0.9 gives no signal of its own
      const { signal } = removal;
      const root = h("div", { class: "dirt tex2jax_ignore mathjax_ignore", onkeydown: keepFromNotebook });
      const controls = h("fieldset", { class: "dirt-controls" }, root);
      el.append(controls);
      // In JupyterLab, theme.css hides the static copy.
      if (!notebookOf(model)) el.append(h("style", {}, `.${model.get("_static_id")} { display: none; }`));
      function die() {
        if (controls.disabled || signal.aborted) return;
        controls.disabled = true; // the text can still be read and copied
        const advice = `Run ${model.get("_origin")} again, after \`%load_ext dirt_kernel\`.`;
        const text = `This widget no longer works, because its kernel was restarted or shut down. ${advice}`;
        root.prepend(h("div", { class: "dirt-dead" }, banner("warning", text)));
      }
      function send(action, values = {}) {
        try {
          if (!controls.disabled) model.send({ action, values });
        } catch {
          die();
        }
      }
      ignoreRepeats(root);
      followCodeLinks(root, model.widget_manager?.rendermime);
      typesetFormulas(root, model.widget_manager?.rendermime?.latexTypesetter, signal);
      render({ model, root, send, signal });
      onKernelLost(model, el, signal, die);
      return () => removal.abort();
    },
  };
}

/** JupyterLab's model of the notebook that a widget belongs to. Other programs give none. */
export function notebookOf(model) {
  return model.widget_manager?.context?.model;
}

// After a reload JupyterLab drops the kernel's updates of an output, so the copy to be saved is replaced here.
function updateStaticCopy(model) {
  const [id, html] = [model.get("_static_id"), model.get("_static_copy")];
  for (const { outputs } of notebookOf(model)?.cells ?? []) {
    for (let index = 0; index < outputs?.length; index++) {
      const output = outputs.get(index);
      if (output.metadata.dirt_static !== id || !html || output.data["text/html"] === html) continue;
      outputs.set(index, { output_type: "display_data", data: { "text/html": html }, metadata: { dirt_static: id } });
    }
  }
}

// Hands JupyterLab's MathJax the formulas that `dirt_kernel.markup` has marked, as they are drawn.
function typesetFormulas(root, typesetter, signal) {
  const observer = new MutationObserver(() => {
    for (const formula of root.querySelectorAll(".mathjax_process:not([data-typeset])")) {
      formula.dataset.typeset = "";
      typesetter?.typeset(formula);
    }
  });
  observer.observe(root, { childList: true, subtree: true });
  signal.addEventListener("abort", () => observer.disconnect());
}

// ipywidgets marks a view that was restored from a saved notebook, and tells of a restart. It misses a shutdown.
function onKernelLost(model, el, signal, lost) {
  if (el.classList.contains("jupyter-widgets-disconnected")) lost();
  model.on("comm_live_update", lost);
  const disposed = model.widget_manager?.kernel?.disposed;
  disposed?.connect(lost);
  signal.addEventListener("abort", () => disposed?.disconnect(lost));
}

// The second half of a double click would send again, or press the button that has taken the first one's place.
function ignoreRepeats(root) {
  function ignore(event) {
    const repeated = event.detail > 1 || (event.repeat && event.key === "Enter");
    if (!repeated || !event.target.closest("button:not([data-repeats]), .dirt-code-link")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  for (const type of ["click", "keydown"]) root.addEventListener(type, ignore, { capture: true });
}

// Gives each link to code to the handler that JupyterLab uses for the links in a cell's output.
function followCodeLinks(root, rendermime) {
  const { resolver, linkHandler } = rendermime ?? {};
  root.classList.toggle("dirt-opens-code", Boolean(resolver && linkHandler));
  root.addEventListener("click", async (event) => {
    const link = event.target.closest(".dirt-code-link");
    if (!link) return;
    event.preventDefault();
    if (!resolver || !linkHandler) return;
    const [path, fragment] = link.getAttribute("href").split(/(?=#)/);
    const target = decodeURIComponent(await resolver.resolveUrl(path));
    const proxy = root.appendChild(h("a", { hidden: true }));
    linkHandler.handleLink(proxy, target, fragment);
    proxy.click();
    proxy.remove();
  });
}

/** A link that opens code in JupyterLab. `href` comes from `code_links.code_href`; with none, this is text. */
export function codeLink(href, ...children) {
  return href ? h("a", { class: "dirt-code-link", href }, ...children) : h("span", {}, ...children);
}

// The notebook would run the cell on Shift+Enter and delete it on "d d". Saving still works.
function keepFromNotebook(event) {
  const saves = (event.ctrlKey || event.metaKey) && event.key === "s";
  if (!saves) event.stopPropagation();
}

/** An element. Strings among the children are always text; null and false are left out. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

/** Replaces an element's children, under the same rules as `h`. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

/** The one way in for HTML. Give it only what `dirt_kernel.markup` made. */
export function markup(tag, attributes, html) {
  const element = h(tag, attributes);
  element.innerHTML = html;
  for (const link of element.querySelectorAll("a:not(.dirt-code-link)")) {
    // Followed in place, a link would close the notebook.
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href });
  }
  return element;
}

/** Draws now, and again whenever one of these traits changes. */
export function watch(model, traits, draw) {
  for (const trait of traits) model.on(`change:${trait}`, draw);
  draw();
}

const ICON_PATHS = {
  alert: "M8 2.2 14.3 13.3H1.7zM8 6.5v3M8 11.4v.1",
  back: "M13 8H3M7.5 3.5 3 8l4.5 4.5",
  ban: "M13.5 8a5.5 5.5 0 1 1-11 0 5.5 5.5 0 0 1 11 0zM4.2 4.2l7.6 7.6",
  chat: "M2.5 3h11v8H7.5l-3 2.5V11h-2z",
  check: "M3 8.5 6.5 12 13 4.5",
  chevron: "M6 3.5 10.5 8 6 12.5",
  clip: "M12.5 7.5 8 12a3 3 0 0 1-4.2-4.2l4.8-4.9a2 2 0 0 1 2.9 2.9L6.7 10.6a1 1 0 0 1-1.4-1.4L9.5 5",
  close: "M4 4l8 8M12 4l-8 8",
  copy: "M5.5 5.5h8v8h-8zM10.5 3v-.5h-8v8H3",
  download: "M8 2.5v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  forward: "M3 8h10M8.5 3.5 13 8l-4.5 4.5",
  info: "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0zM8 7.5V11M8 5.2v.1",
  play: "M4.5 3v10L13 8z",
  plus: "M8 3v10M3 8h10",
  retry: "M13 8a5 5 0 1 1-1.6-3.7L13 5.8M13 2.5v3.3H9.7",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0zM10.3 10.3l3.2 3.2",
  send: "M8 13V3M3.5 7.5 8 3l4.5 4.5",
  server: "M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.75h.1M5 11.25h.1",
  side: "M2 3h12v10H2zM10 3v10",
  stop: "M4 4h8v8H4z",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
};

export function icon(name) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = document.createElementNS(svg.namespaceURI, "path");
  path.setAttribute("d", ICON_PATHS[name]);
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", `dirt-icon dirt-icon-${name}`);
  svg.setAttribute("aria-hidden", "true");
  svg.append(path);
  return svg;
}

/** `kind` is "primary" or "quiet". With `bare`, only the icon shows. With `repeats`, a double click counts twice. */
export function button(label, onclick, { kind = "", symbol, bare = false, repeats = false } = {}) {
  const named = bare ? { "aria-label": label, title: label } : {};
  const classes = ["dirt-button", kind && `dirt-${kind}`, bare && "dirt-bare"].filter(Boolean).join(" ");
  return h("button", { type: "button", class: classes, "data-repeats": repeats, onclick, ...named }, symbol && icon(symbol), !bare && label);
}

/** A message that stands out. `kind` is "error", "warning" or "info". */
export function banner(kind, text, ...actions) {
  const role = kind === "error" ? "alert" : "status";
  const symbol = icon(kind === "info" ? "info" : "alert");
  return h("div", { class: `dirt-banner dirt-${kind}`, role }, symbol, h("span", {}, withCode(text)), actions);
}

/** What to show where there is nothing yet: a heading, and what to do about it. */
export function emptyState(symbol, heading, advice) {
  return h("div", { class: "dirt-empty" }, icon(symbol), h("strong", {}, heading), h("span", {}, withCode(advice)));
}

/** Dirt's messages put commands between backticks. */
export function withCode(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/**
 * Enter calls `submit`, Shift+Enter breaks the line, and the box grows with its text.
 * With `multiline`, Enter breaks the line too, and it takes Ctrl+Enter to submit.
 */
export function sendsOnEnter(textarea, submit, { multiline = false } = {}) {
  textarea.addEventListener("keydown", (event) => {
    // While Chinese or Japanese is being composed, Enter only picks a word.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    if (multiline && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    if (!event.repeat) submit();
  });
  textarea.addEventListener("input", () => {
    textarea.style.height = "auto";
    textarea.style.height = `${textarea.scrollHeight + textarea.offsetHeight - textarea.clientHeight}px`;
  });
}

/** A line of code, with a button that copies it. */
export function copyable(text) {
  const code = h("code", { class: "dirt-grow" }, text);
  return h("div", { class: "dirt-copyable" }, code, copyButton(code, text, { bare: true }));
}

/** Copies the text that an element shows. A page served over plain HTTP has no clipboard, and selects it. */
export function copyButton(element, text, { bare }) {
  const copier = button("Copy", copy, { kind: "quiet", symbol: "copy", bare });
  async function copy() {
    if (!navigator.clipboard) return getSelection().selectAllChildren(element);
    await navigator.clipboard.writeText(text);
    copier.firstChild.replaceWith(icon("check"));
  }
  copier.onblur = () => copier.firstChild.replaceWith(icon("copy"));
  return copier;
}

export function duration(seconds) {
  return seconds < 1 ? `${Math.ceil(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
}

/** Tells a LiveWidget that this view exists, and later that it is gone. */
export function reportView(send, signal) {
  send("shown");
  signal.addEventListener("abort", () => send("removed"));
}
