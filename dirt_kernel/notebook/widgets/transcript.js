// The conversation, kept up to date from the patches that transcript.py makes.
import { banner, button, duration, emptyState, fill, h, icon, markup, withCode } from "./dom.js";

const FOLLOW_WITHIN_PIXELS = 24;

export function transcript(send, signal) {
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
  resized.observe(element);
  signal.addEventListener("abort", () => resized.disconnect());

  function apply({ count, changes }) {
    while (turns.length > count) turns.pop().element.remove();
    while (turns.length < count) {
      turns.push({ element: list.appendChild(h("div", { class: "dirt-turn" })), parts: new Map() });
    }
    for (const change of changes) patchTurn(turns[change.index], change, send);
    const advice = "The model can call the tools of each server that is switched on below. `%mcp ask` shares this conversation.";
    fill(empty, !count && emptyState("chat", "Ask about your code or data", advice));
    if (changes.length) keepUp();
  }
  return { element, apply, follow: () => (following = true) };
}

// Parts that did not change are left alone, and with them any text selected in them.
function patchTurn(turn, { keys, parts }, send) {
  for (const [key, element] of turn.parts) {
    if (keys.includes(key)) continue;
    element.remove();
    turn.parts.delete(key);
  }
  let previous = null;
  for (const key of keys) {
    const old = turn.parts.get(key);
    const element = Object.hasOwn(parts, key) ? PARTS[parts[key].kind](parts[key], send, old) : old;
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
  text: ({ html }) => markup("div", { class: "dirt-prose dirt-said" }, html),
  notice: ({ text }) => h("div", { class: "dirt-notice" }, icon("info"), h("span", {}, withCode(text))),
  end: ({ footer, error }) => h("div", { class: "dirt-end" }, error && banner("warning", error), footer),
  briefed,
  thinking,
  card,
};

function briefed({ title, text }) {
  const name = h("span", { class: "dirt-clip dirt-grow" }, title);
  const summary = h("summary", { class: "dirt-row dirt-muted" }, icon("search"), name, icon("chevron"));
  const body = h("div", { class: "dirt-card-body" }, h("pre", { class: "dirt-result" }, text));
  return h("div", { class: "dirt-card" }, h("details", {}, summary, body));
}

// Changed in place, or it could not be clicked open while it streams.
function thinking({ text }, _send, old) {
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

function card(call, send, old) {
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
  const details = h("details", { open: asking || keptOpen }, summary);
  const build = () => details.open && details.children.length === 1 && details.append(cardBody(call));
  details.addEventListener("toggle", build);
  build();
  return h("div", { class: "dirt-card", "data-state": call.state }, details, asking && approval(call, send));
}

function cardBody(call) {
  return h(
    "div",
    { class: "dirt-card-body" },
    h("div", { class: "dirt-caption" }, "Arguments"),
    markup("pre", { class: "highlight dirt-result" }, call.arguments),
    call.result && [h("div", { class: "dirt-caption" }, "Result"), markup("div", { class: "dirt-prose dirt-result" }, call.result)],
  );
}

function approval({ id }, send) {
  const decide = (decision) => () => send("decide", { call: id, decision });
  return h(
    "div",
    { class: "dirt-approval dirt-row" },
    h("span", { class: "dirt-grow" }, "Run this tool?"),
    button("Deny", decide("no")),
    button("Always approve", decide("always")),
    button("Approve", decide("once"), { kind: "primary" }),
  );
}
