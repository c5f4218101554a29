// The panel beside the graph: the selected entity, a question about it, its notes and its source.

import { banner, button, codeLink, fill, h, markup, watch } from "../dom.js";
import { entityChip, entityHeading, entityRows, naming, reflowed } from "../../../../atlas_memory/export/web/parts.js";
import { entry, notesSection } from "./notes.js";

export function detailsPanel(model, { act, send, select, finder }) {
  const entity = () => model.get("_details");
  const chips = (entities) => h("div", { class: "atlas-chips" }, entities.map((one) => entityChip(one, select)));
  const [top, about, answer, code] = ["top", "about", "answer", "code"].map((name) =>
    h("div", { class: `explorer-${name}` }),
  );

  const question = entry("Your question (optional)", "Ask about this", (text) => {
    send("ask", { entity: entity().id, question: text });
    question.reset("");
  });
  const scroller = h("div", { class: "explorer-scroller" }, about, notesSection(model, { act, finder }), code);
  const asking = h("div", { class: "explorer-asking" }, answer, question.element);
  let shown = null;

  function drawEntity() {
    const one = entity();
    asking.hidden = !one;
    if (!one) return drawIntroduction();
    const toFocus = model.get("_view").tab === "map" && button("Focus", () => select(one.id), { symbol: "forward" });
    fill(top, entityHeading(one, (place) => codeLink(one.href, place)), toFocus);
    fill(
      about,
      one.signature_html ? markup("pre", { class: "highlight explorer-signature" }, one.signature_html) : null,
      one.docstring ? h("p", { class: "explorer-docstring" }, reflowed(one.docstring)) : null,
    );
    fill(
      code,
      one.source_html ? [caption("Source"), sourceListing(one)] : null,
      one.source_is_cut && h("small", { class: "dirt-muted" }, "The rest is in ", codeLink(one.href, one.path), "."),
      one.holders.length > 0 && [caption("Defined in"), chips(one.holders)],
      one.members.length > 0 && [caption("Defines", one.member_count), chips(one.members)],
    );
    if (shown !== one.id) scroller.scrollTop = 0;
    shown = one.id;
  }

  function drawIntroduction() {
    const map = model.get("_map");
    fill(top, h("header", { class: "atlas-heading" }, h("div", {}, h("h3", {}, map?.within || "The whole project"), h("small", {}, map?.caption))));
    fill(about, h("p", {}, "Click a spot to read it, or an island's name to open it. Search for a name to see what uses it and what it uses."));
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
  return h("aside", { class: "explorer-details" }, h("div", {}, top, scroller, asking));
}

function caption(text, count) {
  return h("div", { class: "dirt-caption" }, count ? `${text} · ${count}` : text);
}

function sourceListing({ source_html: html, line_start: first }) {
  const numbers = html.split("\n").map((_, index) => (first ?? 1) + index);
  const gutter = h("pre", { class: "dirt-muted", "aria-hidden": "true" }, numbers.join("\n"));
  return h("div", { class: "explorer-source" }, gutter, markup("pre", { class: "highlight" }, html));
}
