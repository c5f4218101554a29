// The selected entity's notes: reading, adding and looking after them.

import { banner, button, fill, h, sendsOnEnter, watch } from "../dom.js";
import { naming } from "../../../../atlas_memory/export/web/parts.js";

/** `finder(label, onPick)` makes a search box. What is half written outlives every redraw. */
export function notesSection(model, { act, finder }) {
  const entity = () => model.get("_details")?.id;
  const [title, list, orphans] = [h("div", { class: "dirt-caption" }), h("div"), h("div", { class: "explorer-orphans" })];
  const archiveTitle = h("summary", { class: "dirt-muted" });
  const archived = h("div");
  const archive = h("details", {}, archiveTitle, archived);
  const drafts = new Map(); // by entity
  let cards = new Map(); // by note
  let saving = false;

  const box = entry("Add a note", "Add note", (content) => {
    if (saving || !content.trim()) return;
    saving = true;
    act("note", { entity: entity(), content });
  });
  box.input.oninput = () => drafts.set(entity(), box.input.value);
  const own = h("div", {}, title, list, box.element, archive);

  function drawDraft() {
    const gone = [];
    for (const [old, successor] of Object.entries(model.get("_view").successors)) {
      if (!drafts.get(old)) continue;
      if (!successor) gone.push(old);
      else drafts.set(successor, [drafts.get(successor), drafts.get(old)].filter(Boolean).join("\n")).delete(old);
    }
    const dismiss = (id) => button("Discard", () => (drafts.delete(id), drawDraft()));
    fill(orphans, gone.map((id) => banner("warning", `${naming({ id }).name} is gone. Your unsaved note: ${drafts.get(id)}`, dismiss(id))));
    own.hidden = !entity() || model.get("_details").type === "data"; // a data file takes no notes
    const draft = drafts.get(entity()) ?? "";
    if (box.input.value !== draft) box.reset(draft);
  }

  function drawNotes() {
    const notes = model.get("_notes");
    if (!notes) return;
    const before = cards;
    const focused = own.contains(document.activeElement) && document.activeElement;
    cards = new Map();
    const draw = (isArchived) => (note) => {
      cards.set(note.id, before.get(note.id) ?? noteCard(note.id, act, finder));
      return cards.get(note.id).show(note, isArchived);
    };
    fill(title, notes.live.count ? `Notes · ${notes.live.count}` : "Notes");
    fill(list, notes.live.latest.map(draw(false)));
    fill(archiveTitle, `Archived · ${notes.archived.count}`);
    fill(archived, notes.archived.latest.map(draw(true)));
    archive.hidden = !notes.archived.count;
    if (focused) (focused.checkVisibility() ? focused : box.input).focus({ preventScroll: true });
  }

  watch(model, ["_details", "_view"], drawDraft);
  watch(model, ["_notes"], drawNotes);
  model.on("msg:custom", ({ noted, tended, verb, done }) => {
    if (done) saving = false;
    if (tended && verb !== "confirm") cards.get(tended)?.rest();
    if (!noted) return;
    for (const id of [noted, model.get("_view").successors[noted]]) drafts.delete(id);
    drawDraft();
  });
  return h("div", { class: "explorer-notes" }, orphans, own);
}

function noteCard(id, act, finder) {
  const tend = (verb, ...rest) => act("tend_note", { verb, id, arguments: rest });
  const action = (label, onclick) => button(label, onclick, { kind: "quiet" });
  const [text, facts, form] = [h("p"), h("small", { class: "dirt-muted dirt-grow" }), h("div", { class: "explorer-entry" })];
  function open(control, input) {
    fill(form, control, action("Cancel", rest));
    input.focus();
  }
  function rest() {
    const hadKeyboard = form.contains(document.activeElement);
    fill(form);
    text.hidden = false;
    if (hadKeyboard) live[0].focus();
  }
  function edit() {
    const box = entry("The note's text", "Save", (content) => tend("edit", content));
    box.reset(text.textContent);
    text.hidden = true;
    open(box.element, box.input);
  }
  function move() {
    const box = finder("Move to…", (entity) => tend("move", entity));
    open(box, box.querySelector("input"));
  }
  const [confirm, restore] = [action("Confirm", () => tend("confirm")), action("Restore", () => tend("restore"))];
  const live = [action("Edit", edit), action("Move", move), action("Archive", () => tend("archive"))];
  const footer = h("div", { class: "explorer-note-footer" }, facts, h("span", {}, confirm, live, restore));
  const element = h("div", { class: "explorer-note", onkeydown: ({ key }) => key === "Escape" && rest() }, text, form, footer);

  function show({ content, source, created_at: seconds, stale }, isArchived) {
    const day = new Date(seconds * 1000).toLocaleDateString(undefined, { dateStyle: "medium" });
    fill(text, content);
    fill(facts, `${source} · ${day} `, stale && h("span", { class: "dirt-badge dirt-warn" }, "the code has changed since"));
    [confirm.hidden, restore.hidden] = [!stale || isArchived, !isArchived];
    for (const each of live) each.hidden = isArchived;
    return element;
  }
  return { show, rest };
}

/** A box of text with its button. */
export function entry(label, action, onSubmit) {
  const submit = button(action, () => onSubmit(input.value));
  const input = h("textarea", { class: "dirt-input dirt-grow", rows: 1, placeholder: label, "aria-label": label });
  sendsOnEnter(input, () => submit.click());
  const reset = (text) => {
    input.value = text;
    input.style.height = "";
  };
  return { element: h("div", { class: "explorer-entry dirt-grow" }, input, submit), input, submit, reset };
}
