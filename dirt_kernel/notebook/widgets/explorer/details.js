// The panel beside the graph: the selected entity, a question about it, its notes and its source.

import { banner, button, fill, h, markup, sendsOnEnter, watch } from "../dom.js";
import { entityChip, entityHeading, entityRows, naming, reflowed } from "../../../../atlas_memory/export/web/parts.js";

export function detailsPanel(model, { act, send, select }) {
  const entity = () => model.get("_details");
  const chips = (entities) => h("div", { class: "atlas-chips" }, entities.map((one) => entityChip(one, select)));
  const [top, about, answer, notes, code] = ["top", "about", "answer", "notes", "code"].map((name) =>
    h("div", { class: `explorer-${name}` }),
  );

  // The two boxes outlive every redraw, and each entity keeps its unsaved note.
  const drafts = new Map();
  const note = entry("Add a note", "Add note", (content) => content.trim() && act("note", { entity: entity().id, content }));
  note.input.oninput = () => drafts.set(entity().id, note.input.value);
  const question = entry("Your question (optional)", "Ask about this", (text) => {
    send("ask", { entity: entity().id, question: text });
    question.reset("");
  });
  const scroller = h("div", { class: "explorer-scroller" }, about, notes, note.element, code);
  const asking = h("div", { class: "explorer-asking" }, answer, question.element);
  let shown = null;

  function drawEntity() {
    const one = entity();
    note.element.hidden = asking.hidden = !one;
    if (!one) return drawIntroduction();
    const toFocus = model.get("_view").tab === "map" && button("Focus", () => select(one.id), { symbol: "forward" });
    fill(top, entityHeading(one), toFocus);
    fill(
      about,
      one.signature_html ? markup("pre", { class: "highlight explorer-signature" }, one.signature_html) : null,
      one.docstring ? h("p", { class: "explorer-docstring" }, reflowed(one.docstring)) : null,
    );
    fill(notes, caption("Notes", one.note_count), one.notes.map(noteCard));
    fill(
      code,
      one.source_html ? [caption("Source"), sourceListing(one)] : null,
      one.source_is_cut && h("small", { class: "dirt-muted" }, `The rest is in ${one.path}.`),
      one.holders.length > 0 && [caption("Defined in"), chips(one.holders)],
      one.members.length > 0 && [caption("Defines", one.member_count), chips(one.members)],
    );
    const draft = drafts.get(one.id) ?? "";
    if (note.input.value !== draft) note.reset(draft);
    if (shown !== one.id) scroller.scrollTop = 0;
    shown = one.id;
  }

  function drawIntroduction() {
    const map = model.get("_map");
    fill(top, h("header", { class: "atlas-heading" }, h("div", {}, h("h3", {}, "The whole project"), h("small", {}, map?.caption))));
    fill(about, h("p", {}, "Click a spot to read it, or search for a name to see what uses it and what it uses. Scroll to zoom."));
    fill(notes);
    fill(code, map && [caption("Most central"), entityRows(map.central, select)]);
  }

  function drawAnswer() {
    const reply = model.get("_answer");
    answer.hidden = !reply;
    question.submit.disabled = Boolean(reply?.running);
    if (!reply) return;
    const end = reply.running
      ? button("Stop", () => send("stop"), { kind: "quiet", symbol: "stop", bare: true })
      : button("Close the answer", () => (answer.hidden = true), { kind: "quiet", symbol: "close", bare: true });
    const title = h("strong", { class: "dirt-grow" }, `${naming({ id: reply.entity }).name}: ${reply.question}`);
    fill(
      answer,
      h("div", { class: "dirt-row" }, reply.running && h("span", { class: "dirt-spinner" }), title, end),
      reply.steps.map((step) => h("div", { class: "dirt-muted dirt-mono dirt-clip", title: step }, step)),
      markup("div", { class: "dirt-prose" }, reply.html),
      reply.error ? banner("error", reply.error) : h("small", { class: "dirt-muted" }, reply.footer),
    );
  }

  watch(model, ["_details", "_view", "_map"], drawEntity);
  watch(model, ["_answer"], drawAnswer);
  model.on("msg:custom", ({ noted }) => {
    if (!noted) return;
    drafts.delete(noted);
    drawEntity();
  });
  return h("aside", { class: "explorer-details" }, h("div", {}, top, scroller, asking));
}

function entry(label, action, onSubmit) {
  const submit = button(action, () => onSubmit(input.value));
  const input = h("textarea", { class: "dirt-input dirt-grow", rows: 1, placeholder: label, "aria-label": label });
  sendsOnEnter(input, () => submit.click());
  const reset = (text) => {
    input.value = text;
    input.style.height = "";
  };
  return { element: h("div", { class: "explorer-entry" }, input, submit), input, submit, reset };
}

function caption(text, count) {
  return h("div", { class: "dirt-caption" }, count ? `${text} · ${count}` : text);
}

function noteCard({ content, source, created_at: seconds, stale }) {
  const day = new Date(seconds * 1000).toLocaleDateString(undefined, { dateStyle: "medium" });
  const warning = stale && h("span", { class: "dirt-badge dirt-warn" }, "the code has changed since");
  return h("div", { class: "explorer-note" }, h("p", {}, content), h("small", { class: "dirt-muted" }, `${source} · ${day} `, warning));
}

function sourceListing({ source_html: html, line_start: first }) {
  const numbers = html.split("\n").map((_, index) => (first ?? 1) + index);
  const gutter = h("pre", { class: "dirt-muted", "aria-hidden": "true" }, numbers.join("\n"));
  return h("div", { class: "explorer-source" }, gutter, markup("pre", { class: "highlight" }, html));
}
