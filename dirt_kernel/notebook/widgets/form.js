import { banner, button, copyable, duration, fill, h, icon, markup, reportView, watch, widget } from "./dom.js";
import { formFields } from "./fields.js";
import { elicitationForm } from "./elicitation.js";

export default widget(({ model, root, send, signal }) => {
  root.classList.add("dirt-form");
  const [heading, body, outcome] = [h("div"), h("div"), h("div")];
  const problem = h("div", { class: "dirt-section" });
  const progress = h("div", { class: "dirt-row dirt-grow dirt-muted", role: "status" });
  let fields;

  const submit = () => model.get("_running") || send("submit", { entered: fields.read() });
  const run = button("Run", submit, { kind: "primary", symbol: "play" });
  const cancel = button("Cancel", () => send("cancel"), { symbol: "stop" });
  const actions = h("div", { class: "dirt-row dirt-actions" }, run, cancel, progress);
  root.append(heading, body, elicitationForm(model, send), problem, outcome);

  watch(model, ["_tool"], () => {
    const tool = model.get("_tool");
    fill(heading, toolHeading(tool));
    if (!tool.root) return fill(body);
    fields = formFields(tool.root, submit, fields);
    const about = tool.description && h("p", { class: "dirt-about" }, tool.description);
    const none = tool.root.kind === "group" && !tool.root.children.length;
    const controls = none ? h("div", { class: "dirt-muted" }, "This tool takes no arguments.") : fields.element;
    fill(body, h("div", { class: "dirt-section" }, about, controls, actions));
  });

  watch(model, ["_tool", "_problem"], () => {
    const [text, loaded] = [model.get("_problem"), Boolean(model.get("_tool").root)];
    const again = !loaded && button("Try again", () => send("load"));
    const waiting = h("div", { class: "dirt-row dirt-muted" }, h("span", { class: "dirt-spinner" }), "Starting the server…");
    fill(problem, text ? banner("error", text, again) : waiting).hidden = loaded && !text;
  });

  watch(model, ["_running", "_progress"], () => {
    const running = model.get("_running");
    run.disabled = running;
    cancel.hidden = !running;
    fill(progress, running && progressOf(model.get("_progress")));
  });

  watch(model, ["_outcome"], () => fill(outcome, outcomeOf(model.get("_outcome"))));
  model.on("msg:custom", ({ faults }) => fields?.complain(faults));
  reportView(send, signal);
});

function toolHeading({ server, name, read_only }) {
  return h(
    "div",
    { class: "dirt-bar" },
    h("span", { class: "dirt-row dirt-muted" }, icon("server"), server, "  /"),
    h("strong", { class: "dirt-mono dirt-grow" }, name),
    read_only && h("span", { class: "dirt-badge dirt-good" }, "read-only"),
  );
}

function progressOf({ done, total, message }) {
  const gauge = total ? h("progress", { value: done, max: total }) : h("span", { class: "dirt-spinner" });
  return [gauge, h("span", { class: "dirt-clip" }, message || "Running…")];
}

function outcomeOf(outcome) {
  if (!outcome) return null;
  const [tone, symbol] = outcome.failed ? ["bad", "alert"] : ["good", "check"];
  return h(
    "div",
    { class: "dirt-section dirt-outcome" },
    h(
      "div",
      { class: "dirt-row" },
      h("span", { class: `dirt-row dirt-${tone}` }, icon(symbol)),
      h("strong", { class: "dirt-grow" }, "Result"),
      h("span", { class: "dirt-muted" }, duration(outcome.seconds)),
    ),
    markup("div", { class: "dirt-prose dirt-result" }, outcome.html),
    copyable(outcome.line),
  );
}
