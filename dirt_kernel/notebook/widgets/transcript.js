// The conversation, kept up to date from the patches that transcript.py makes.
import { banner, button, copyButton, duration, emptyState, fill, h, icon, markup, withCode } from "./dom.js";

const FOLLOW_WITHIN_PIXELS = 24;

/** `actions` has `decide(call, decision)` and, where cells can be added, `insert(code)`. */
export function transcript(actions, signal) {
  const turns = [];
  const list = h("div");
  const empty = h("div", {}, emptyState("chat", "Waiting for the kernel", "The chat loads when no cell is running."));
  const element = h("div", { class: "dirt-transcript", role: "log", tabindex: 0 }, empty, list);

  // New text scrolls into view, unless the reader has scrolled up to read something else.
  let following = true;
  let lastTop = 0;
  const keepUp = () => following && (element.scrollTop = element.scrollHeight);
  element.addEventListener("scroll", () => {
    const atEnd = element.scrollHeight - element.scrollTop - element.clientHeight < FOLLOW_WITHIN_PIXELS;
    following = atEnd || (following && element.scrollTop >= lastTop);
    lastTop = element.scrollTop;
  });
  const resized = new ResizeObserver(keepUp);
  for (const box of [element, list]) resized.observe(box); // formulas and images grow after they are drawn
  signal.addEventListener("abort", () => resized.disconnect());

  function apply({ count, changes }) {
    while (turns.length > count) turns.pop().element.remove();
    while (turns.length < count) {
      turns.push({ element: list.appendChild(h("div", { class: "dirt-turn" })), parts: new Map() });
    }
    for (const change of changes) patchTurn(turns[change.index], change, actions);
    const advice = "The model can call the tools of each server that is switched on below. `%mcp ask` shares this conversation.";
    fill(empty, !count && emptyState("chat", "Ask about your code or data", advice));
    if (changes.length) keepUp();
  }
  return { element, apply, follow: () => (following = true) };
}

// Parts that did not change are left alone, and with them any text selected in them.
function patchTurn(turn, { keys, parts }, actions) {
  for (const [key, element] of turn.parts) {
    if (keys.includes(key)) continue;
    element.remove();
    turn.parts.delete(key);
  }
  let previous = null;
  for (const key of keys) {
    const old = turn.parts.get(key);
    const element = Object.hasOwn(parts, key) ? PARTS[parts[key].kind](parts[key], actions, old) : old;
    if (!element) continue; // this view came late, and is about to be sent everything
    if (element !== old) old?.remove();
    const place = previous ? previous.nextSibling : turn.element.firstChild;
    if (element !== place) turn.element.insertBefore(element, place);
    turn.parts.set(key, element);
    previous = element;
  }
  turn.element.ariaBusy = String(!keys.includes("end"));
}

const PARTS = {
  asked: ({ text }) => h("div", { class: "dirt-asked" }, text),
  notice: ({ text }) => h("div", { class: "dirt-notice" }, icon("info"), h("span", {}, withCode(text))),
  end: ({ footer, error }) => h("div", { class: "dirt-end" }, error && banner("warning", error), footer),
  text,
  folded,
  checked,
  thinking,
  card,
};

function text({ html }, { insert }) {
  const element = markup("div", { class: "dirt-prose dirt-said" }, html);
  for (const block of element.querySelectorAll("pre")) {
    const code = block.textContent.trimEnd();
    const inserter = insert && button("Insert below", () => insert(code), { kind: "quiet", symbol: "plus" });
    const frame = h("div", { class: "dirt-code-block" });
    block.replaceWith(frame);
    frame.append(block, h("div", { class: "dirt-row" }, copyButton(block, code, { bare: false }), inserter));
  }
  return element;
}

function folded({ symbol, title, text }) {
  const summary = h("summary", { class: "dirt-row" }, icon(symbol), h("span", { class: "dirt-clip" }, title), icon("chevron"));
  return h("details", { class: `dirt-folded dirt-folded-${symbol}` }, summary, h("pre", { class: "dirt-result" }, text));
}

function checked({ doubts, cited }) {
  const warnings = doubts.map((doubt) => banner("warning", `Doubt: ${doubt}`));
  return h("div", { class: "dirt-checked" }, warnings, cited !== "" && markup("div", { class: "dirt-muted" }, cited));
}

// Changed in place, or it could not be clicked open while it streams.
function thinking({ text }, _actions, old) {
  const fresh = () => h("details", { class: "dirt-thinking" }, h("summary", {}, icon("chevron"), "Thinking"), h("div"));
  const element = old?.matches(".dirt-thinking") ? old : fresh();
  fill(element.lastChild, text);
  return element;
}

const CARD_MARKS = {
  asking: () => h("span", { class: "dirt-row dirt-warn" }, icon("alert")),
  running: () => h("span", { class: "dirt-spinner" }),
  denied: () => h("span", { class: "dirt-row dirt-muted" }, icon("ban")),
  stopped: () => h("span", { class: "dirt-row dirt-muted" }, icon("stop")),
  failed: () => h("span", { class: "dirt-row dirt-bad" }, icon("close")),
  done: () => h("span", { class: "dirt-row dirt-good" }, icon("check")),
};

function card(call, { decide }, old) {
  const asking = call.state === "asking";
  const summary = h(
    "summary",
    { class: "dirt-row", title: call.state },
    CARD_MARKS[call.state](),
    h("code", { class: "dirt-clip dirt-grow" }, h("b", {}, call.tool), " ", h("span", { class: "dirt-muted" }, call.preview)),
    call.server && h("span", { class: "dirt-badge" }, call.server),
    call.seconds > 0 && h("span", { class: "dirt-muted" }, duration(call.seconds)),
    ["denied", "stopped"].includes(call.state) && h("span", { class: "dirt-muted" }, call.state),
    icon("chevron"),
  );
  // What is to be approved is shown in full. Otherwise the body is built when first opened.
  const keptOpen = old?.dataset.state !== "asking" && Boolean(old?.querySelector("details[open]"));
  const details = h("details", { open: asking || keptOpen || call.has_images }, summary);
  const build = () => details.open && details.children.length === 1 && details.append(cardBody(call));
  details.addEventListener("toggle", build);
  build();
  return h("div", { class: "dirt-card", "data-state": call.state }, details, asking && approval(call, decide));
}

function cardBody(call) {
  return h(
    "div",
    { class: "dirt-card-body" },
    call.arguments.flatMap(([caption, html]) => [
      h("div", { class: "dirt-caption" }, caption),
      markup("pre", { class: "highlight dirt-result" }, html),
    ]),
    call.result && [h("div", { class: "dirt-caption" }, "Result"), markup("div", { class: "dirt-prose dirt-result" }, call.result)],
  );
}

function approval({ id, asks_each_time }, decide) {
  return h(
    "div",
    { class: "dirt-approval dirt-row" },
    h("span", { class: "dirt-grow" }, "Run this tool?"),
    button("Deny", () => decide(id, "no")),
    !asks_each_time && button("Always approve", () => decide(id, "always")),
    button("Approve", () => decide(id, "once"), { kind: "primary" }),
  );
}
