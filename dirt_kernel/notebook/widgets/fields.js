// The controls of a form, made from the fields that fields.py describes. Python checks what they hold.
import { button, fill, h, sendsOnEnter } from "./dom.js";

const KIND_NAMES = { text: "text", integer: "integer", number: "number", list: "list", json: "JSON" };
const EMPTY_NAMES = { '""': "an empty string", "[]": "an empty list", null: "null" };

/**
 * `read()` gives what was entered; `complain(faults)` puts each fault beside its field.
 * A field that is the same as in the `earlier` form keeps what was entered there.
 */
export function formFields(root, submit, earlier) {
  const top = slot(root, "Arguments", submit, earlier?.members);
  return {
    element: top.element,
    read: top.read,
    members: top.children().map(([, member]) => member),
    complain(faults) {
      top.complain(faults, []);
      top.element.querySelector("[aria-invalid]")?.focus();
    },
  };
}

// A control, with room for its fault beneath.
function slot(field, label, submit, reusable) {
  const control = (CONTROLS[field.kind] ?? textControl)(field, label, submit, reusable);
  const empty = emptyValues(field, control.element, () => show(null));
  const children = () => [...(control.children?.() ?? [])];
  const fault = h("div", { class: "dirt-fault", role: "alert", hidden: true });
  const show = (text) => {
    fill(fault, text).hidden = !text;
    if (control.input) control.input.ariaInvalid = text ? "true" : null;
  };
  control.element.addEventListener("input", () => show(null));
  return {
    definition: JSON.stringify(field),
    element: h("div", { class: "dirt-slot dirt-grow" }, h("div", { class: "dirt-control" }, control.element, empty.buttons), fault),
    read: () => empty.read() ?? control.read(),
    children,
    complain(faults, path) {
      show(faults[JSON.stringify(path)]);
      for (const [step, child] of children()) child.complain(faults, [...path, step]);
    },
  };
}

// Buttons that send "", [] or null in place of what the control holds. Using the control releases them.
function emptyValues(field, control, changed) {
  let chosen = null;
  function choose(index) {
    chosen = index;
    buttons.forEach((each, n) => (each.ariaPressed = String(n === chosen)));
    control.classList.toggle("dirt-overruled", chosen !== null);
    changed();
  }
  const buttons = field.empty_values.map((text, index) => {
    const toggle = button(text === "null" ? text : "empty", () => choose(chosen === index ? null : index), { kind: "quiet", repeats: true });
    return Object.assign(toggle, { title: `Send ${EMPTY_NAMES[text]}`, ariaPressed: "false" });
  });
  for (const type of ["input", "focusin"]) control.addEventListener(type, () => chosen !== null && choose(null));
  return { buttons, read: () => (chosen === null ? null : { $empty: chosen }) };
}

function textControl(field, label, submit) {
  const input = h("textarea", {
    class: `dirt-input dirt-${field.kind}-field`,
    rows: field.multiline ? 3 : 1,
    spellcheck: "false",
    "aria-label": label,
    placeholder: field.default,
  });
  sendsOnEnter(input, submit, field);
  return { element: input, input, read: () => input.value };
}

function switchControl(field, label) {
  const checked = field.default === "true";
  const input = h("input", { type: "checkbox", role: "switch", class: "dirt-switch", "aria-label": label, checked });
  return { element: input, input, read: () => input.checked };
}

function choiceControl(field, label) {
  const blank = field.default ? `${field.default} (default)` : field.required ? "Choose…" : "(not set)";
  const options = [blank, ...field.options].map((text) => h("option", {}, text));
  const input = h("select", { class: "dirt-input", "aria-label": label }, options);
  return { element: input, input, read: () => (input.selectedIndex ? input.selectedIndex - 1 : null) };
}

function listControl(field, label, submit) {
  const items = [];
  const rows = h("div", { class: "dirt-items" });
  function add() {
    const item = slot(field.children[0], `${label} item`, submit);
    const remove = () => {
      items.splice(items.indexOf(item), 1);
      row.remove();
      adder.focus();
    };
    const remover = button(`Remove from ${label}`, remove, { kind: "quiet", symbol: "close", bare: true, repeats: true });
    const row = h("div", { class: "dirt-item" }, item.element, remover);
    items.push(item);
    rows.append(row);
    row.querySelector("textarea, select, input")?.focus();
  }
  const adder = button("Add", add, { kind: "quiet", symbol: "plus", repeats: true });
  adder.ariaLabel = `Add to ${label}`;
  const fallback = field.default ? h("span", { class: "dirt-list-default dirt-muted" }, `${field.default} (default)`) : null;
  return {
    element: h("div", {}, rows, adder, fallback),
    read: () => items.map((item) => item.read()),
    children: () => items.entries(),
  };
}

function groupControl(field, label, submit, reusable = []) {
  const unchanged = (child) => reusable.find(({ definition }) => definition === JSON.stringify(child));
  const members = field.children.map((child) => [child.name, unchanged(child) ?? slot(child, child.name, submit)]);
  const rows = field.children.map((child, index) => labelled(child, members[index][1].element));
  const box = h("div", { class: "dirt-fields", role: "group", "aria-label": label, hidden: !field.required }, rows);
  const include = !field.required && switchControl({}, `Set ${label}`).input;
  if (include) include.onchange = () => (box.hidden = !include.checked);
  return {
    element: h("div", {}, include, box),
    read: () => (box.hidden ? null : Object.fromEntries(members.map(([name, member]) => [name, member.read()]))),
    children: () => members,
  };
}

function labelled(field, control) {
  const hints = [KIND_NAMES[field.kind], field.limits, !field.required && "optional", field.multiline && "Ctrl+Enter runs"];
  const facts = hints.filter(Boolean).join(" · ");
  const name = h("div", { class: "dirt-label" }, h("code", {}, field.name), h("small", {}, facts));
  const help = field.description && h("div", { class: "dirt-help" }, field.description);
  return h("div", { class: "dirt-field" }, name, h("div", { class: "dirt-grow" }, control, help));
}

const CONTROLS = { switch: switchControl, choice: choiceControl, list: listControl, group: groupControl };
