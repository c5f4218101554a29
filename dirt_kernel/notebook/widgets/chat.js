import { banner, button, fill, h, icon, notebookOf, reportView, sendsOnEnter, watch, widget } from "./dom.js";
import { completesMentions } from "./completions.js";
import { elicitationForm } from "./elicitation.js";
import { transcript } from "./transcript.js";

const NEARLY_FULL = 0.85;

export default widget(({ model, root, send, signal }) => {
  root.classList.add("dirt-chat");
  const notebook = notebookOf(model);
  const input = h("textarea", { rows: 1, placeholder: "Ask a question", "aria-label": "Message" });
  const actions = {
    decide: (call, decision) => (send("decide", { call, decision }), input.focus()), // the pressed button goes away
    insert: notebook && ((code) => insertCell(notebook, root, code)),
  };
  const log = transcript(actions, signal);
  const problem = h("div", { class: "dirt-chat-problem" });
  root.append(toolbar(model, send), log.element, elicitationForm(model, send), problem, composer(model, send, input, log.follow));

  watch(model, ["_problem", "_model_notes"], () => {
    const text = model.get("_problem");
    const notes = model.get("_model_notes").map((note) => banner("info", note));
    fill(problem, text ? banner("error", text, button("Check again", () => send("find_models"))) : notes);
  });
  model.on("msg:custom", (message) => message.changes && log.apply(message));
  reportView(send, signal);
});

// Below the chat's own cell or, from the side panel, below the selected one. The new cell is not run.
function insertCell(notebook, root, source) {
  const inSight = [...document.querySelectorAll(".jp-Notebook")].find((node) => node.checkVisibility());
  const above = root.closest(".jp-Cell") ?? inSight?.querySelector(".jp-Cell.jp-mod-active");
  const index = Math.min(Number(above?.dataset.windowedListIndex ?? Infinity) + 1, notebook.cells.length);
  notebook.sharedModel.insertCell(index, { cell_type: "code", source, metadata: { trusted: true } });
}

function toolbar(model, send) {
  const picker = h("select", { class: "dirt-input", "aria-label": "Model" });
  picker.onchange = () => send("pick_model", { name: picker.value });
  picker.onfocus = () => send("find_models"); // one may have been pulled since
  watch(model, ["_models", "_chosen_model"], () => {
    const [models, chosen] = [model.get("_models"), model.get("_chosen_model")];
    const unlisted = chosen && !models.some(({ name }) => name === chosen) ? [{ name: chosen, tools: true }] : [];
    const option = ({ name, tools }) => h("option", { value: name }, tools ? name : `${name} (no native tools)`);
    const optionsAt = (place) => models.filter(({ endpoint }) => endpoint === place).map(option);
    const groups = [...new Set(models.map(({ endpoint }) => endpoint))].flatMap((place) =>
      place ? h("optgroup", { label: place }, optionsAt(place)) : optionsAt(place),
    );
    fill(picker, h("option", { value: "" }, "Default model"), unlisted.map(option), groups).value = chosen;
  });

  const meter = h("span", { class: "dirt-row dirt-context dirt-muted" });
  watch(model, ["_context"], () => fill(meter, contextUse(...model.get("_context"))));

  const retry = button("Retry", () => send("retry"), { kind: "quiet", symbol: "retry", bare: true });
  const clear = button("Clear", () => confirming(true), { kind: "quiet", symbol: "trash", bare: true });
  const confirm = button("Clear the conversation", () => (send("clear"), confirming(false)), { symbol: "trash" });
  confirm.onblur = () => confirming(false);
  function confirming(asking) {
    [clear.hidden, confirm.hidden] = [asking, !asking];
    if (asking) confirm.focus();
  }
  confirming(false);
  watch(model, ["_activity"], () => {
    retry.disabled = model.get("_activity") !== "idle";
    clear.disabled = model.get("_activity") === "empty";
  });
  const aside = button("Open in the side panel", () => send("side_panel"), { kind: "quiet", symbol: "side", bare: true });
  aside.hidden = !notebookOf(model);

  const title = h("strong", { class: "dirt-row" }, icon("chat"), "Chat");
  return h("div", { class: "dirt-bar" }, title, picker, h("span", { class: "dirt-grow" }), meter, retry, clear, confirm, aside);
}

function contextUse(used, size) {
  if (!size) return null;
  const share = Math.min(used / size, 1);
  const level = h("span", { style: `width:${share * 100}%`, class: share > NEARLY_FULL && "dirt-warn" });
  const facts = { role: "meter", "aria-label": "Context used", "aria-valuenow": used, "aria-valuemax": size };
  const text = `${used.toLocaleString()} / ${size.toLocaleString()} tokens`;
  return [h("span", { class: "dirt-gauge", title: text, ...facts }, level), h("span", { class: "dirt-tokens" }, text)];
}

function composer(model, send, input, follow) {
  const ask = button("Send", submit, { kind: "primary", symbol: "send", bare: true });
  const stop = button("Stop", () => (send("stop"), input.focus()), { kind: "primary", symbol: "stop", bare: true });
  const ready = () => ["empty", "idle"].includes(model.get("_activity")) && input.value.trim();

  function submit() {
    if (!ready()) return;
    send("ask", { question: input.value });
    input.value = "";
    input.dispatchEvent(new Event("input"));
    follow();
  }
  const completions = completesMentions(input, model, send); // first, as it may take the Enter
  sendsOnEnter(input, submit);
  function showButtons() {
    const answering = model.get("_activity") === "answering";
    [ask.hidden, stop.hidden, ask.disabled] = [answering, !answering, !ready()];
  }
  input.addEventListener("input", showButtons);
  watch(model, ["_activity"], showButtons);

  const switches = h("div", { class: "dirt-switches dirt-grow" });
  watch(model, ["_servers"], () => {
    const focused = switches.querySelector(":focus")?.name;
    fill(switches, model.get("_servers").map((server) => serverSwitch(server, send)));
    [...switches.querySelectorAll("input")].find(({ name }) => name === focused)?.focus();
  });
  const hint = h("span", { class: "dirt-hint dirt-muted" }, "@name attaches, Tab completes");
  return h("div", { class: "dirt-composer" }, input, completions, h("div", { class: "dirt-row" }, switches, hint, ask, stop));
}

function serverSwitch({ name, offered, trouble }, send) {
  const input = h("input", { type: "checkbox", role: "switch", class: "dirt-switch", name, checked: offered });
  input.onchange = () => send("offer", { server: name, offered: input.checked });
  const warning = trouble && h("span", { class: "dirt-row dirt-warn" }, icon("alert"));
  return h("label", { title: trouble ?? `Offer the tools of ${name} to the model` }, input, name, warning);
}
