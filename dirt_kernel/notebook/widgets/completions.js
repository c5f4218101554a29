// Tab completion of `@` references in a text box. The kernel gives the candidates.
import { fill, h } from "./dom.js";

const MOVES = { Tab: 1, ArrowDown: 1, ArrowUp: -1 };

/** Gives the list of candidates, to be put beside the box. */
export function completesMentions(input, model, send) {
  const list = h("div", { class: "dirt-completions", role: "listbox", "aria-label": "Completions", hidden: true });
  const beforeCursor = () => input.value.slice(0, input.selectionStart);
  let asked, start, chosen;

  function close() {
    asked = null;
    fill(list).hidden = true;
  }
  function accept(text) {
    input.setRangeText(text, start, input.selectionStart, "end");
    input.dispatchEvent(new Event("input"));
  }
  function choose(index) {
    chosen = (index + list.children.length) % list.children.length;
    [...list.children].forEach((option, n) => (option.ariaSelected = String(n === chosen)));
    list.children[chosen].scrollIntoView({ block: "nearest" });
  }

  input.addEventListener("input", close);
  input.addEventListener("blur", close);
  input.addEventListener("keydown", (event) => {
    if (event.shiftKey || event.isComposing) return;
    if (list.hidden) {
      // Anywhere else, and after a Tab that found nothing, Tab moves the focus.
      if (event.key !== "Tab" || !/@\S*$/.test(beforeCursor()) || asked === beforeCursor()) return;
      send("complete", { text: (asked = beforeCursor()) });
    } else if (event.key in MOVES) choose(chosen + MOVES[event.key]);
    else if (event.key === "Enter") accept(list.children[chosen].textContent);
    else if (event.key === "Escape") close();
    else return close();
    event.preventDefault();
    event.stopImmediatePropagation();
  });

  model.on("msg:custom", ({ text, kept, candidates }) => {
    if (!candidates?.length || text !== asked || text !== beforeCursor()) return; // another view's, or too late
    start = kept.length;
    if (candidates.length === 1) return accept(candidates[0]);
    const option = (name) => h("code", { role: "option", onmousedown: (event) => (event.preventDefault(), accept(name)) }, name);
    fill(list, candidates.map(option)).hidden = false;
    choose(0);
  });
  return list;
}
