import { banner, button, copyable, duration, emptyState, fill, h, icon, reportView, watch, widget } from "./dom.js";

const CAN = {
  stopped: ["start"],
  starting: ["stop"],
  running: ["restart", "stop"],
  failed: ["start"],
  missing: ["start"],
  unauthorized: ["start"],
};
const ORDERS = { start: ["Start", "play"], restart: ["Restart", "retry"], stop: ["Stop", "stop"] };
const STATE_NAMES = { missing: "not installed", untrusted: "not trusted", unauthorized: "needs login" };
const TONES = { failed: "error", disabled: "info" };
const DISABLED = 'Its config says `"disabled": true`. Remove that and run `%mcp config`.';

export default widget(({ model, root, send, signal }) => {
  root.classList.add("dirt-panel");
  const tally = h("span", { class: "dirt-muted dirt-grow" });
  const problems = h("div", { class: "dirt-problems" });
  const everything = (order) => () => send("order", { order, names: [] });
  const bar = h(
    "div",
    { class: "dirt-bar" },
    h("strong", {}, "Servers"),
    tally,
    button("Start all", everything("start"), { kind: "quiet", symbol: "play" }),
    button("Stop all", everything("stop"), { kind: "quiet", symbol: "stop" }),
  );
  const lower = h("div", { class: "dirt-columns" }, toolList(model), callList(model));
  root.append(bar, problems, serverList(model, send), lower);

  watch(model, ["_servers"], () => {
    const servers = model.get("_servers");
    fill(tally, `${servers.filter(({ state }) => state === "running").length} of ${servers.length} running`);
  });
  watch(model, ["_problem", "_config_problems", "_edited_files"], () => {
    const edited = model.get("_edited_files").map((name) => `\`${name}\``).join(", ");
    const offer = edited ? banner("info", `${edited} changed.`, button("Reload settings", () => send("reload"))) : null;
    const failure = model.get("_problem") ? [banner("error", model.get("_problem"))] : [];
    fill(problems, offer, failure, model.get("_config_problems").map((text) => banner("warning", text)));
  });
  reportView(send, signal);
});

// Rows outlive updates, so that an open log keeps its place and a button keeps the focus.
function serverList(model, send) {
  const list = h("div");
  let rows = new Map();
  watch(model, ["_servers", "_logs", "_logins"], () => {
    const servers = model.get("_servers");
    const before = [...rows.keys()].join();
    rows = new Map(servers.map(({ name }) => [name, rows.get(name) ?? serverRow(name, send)]));
    if (before !== [...rows.keys()].join()) fill(list, [...rows.values()].map((row) => row.element));
    const [logs, logins] = [model.get("_logs"), model.get("_logins")];
    for (const server of servers) rows.get(server.name).update(server, logs[server.name] ?? "", logins[server.name]);
  });
  return list;
}

function serverRow(name, send) {
  const [state, tools] = [h("span", { class: "dirt-state" }), h("span", { class: "dirt-count dirt-muted" })];
  const command = h("code", { class: "dirt-clip dirt-grow dirt-muted" });
  const trouble = h("div", { class: "dirt-trouble" });
  const log = h("pre", { class: "dirt-log", tabindex: 0, "aria-label": `stderr of ${name}`, hidden: true });
  const orders = Object.entries(ORDERS).map(([order, [label, symbol]]) => {
    const give = () => send("order", { order, names: [name] });
    return [order, button(`${label} ${name}`, give, { kind: "quiet", symbol, bare: true })];
  });
  const opener = h("button", { class: "dirt-opener", "aria-expanded": "false", title: "Show stderr", onclick: toggle });
  fill(opener, icon("chevron"), h("strong", { class: "dirt-clip" }, name));
  function toggle() {
    log.hidden = !log.hidden;
    opener.ariaExpanded = String(!log.hidden);
    log.scrollTop = log.scrollHeight;
  }
  const logout = button("Log out", () => send("logout", { name }), { kind: "quiet" });
  const login = button("Log in", () => send("login", { name }), { kind: "primary" });
  let shownTrouble;
  const buttons = h("span", { class: "dirt-orders" }, orders.map(([, control]) => control));
  const line = h("div", { class: "dirt-row" }, opener, state, tools, command, logout, buttons);
  const element = h("div", { class: "dirt-server", role: "group", "aria-label": name }, line, trouble, log);

  function update(server, stderr, loginUrl) {
    element.dataset.state = server.state;
    fill(state, STATE_NAMES[server.state] ?? server.state);
    fill(tools, server.tool_count != null && `${server.tool_count} tool${server.tool_count === 1 ? "" : "s"}`);
    fill(command, server.summary).title = server.summary;
    for (const [order, control] of orders) control.hidden = !CAN[server.state]?.includes(order);
    const text = server.state === "disabled" ? DISABLED : server.error;
    logout.hidden = !server.logged_in;
    // Drawn only when it changes, so that a half-pasted address stays.
    if (shownTrouble !== (loginUrl ?? text)) {
      const actions = server.state === "unauthorized" ? [login] : [];
      const message = text ? banner(TONES[server.state] ?? "warning", text, ...actions) : null;
      fill(trouble, loginUrl ? loginBox(name, loginUrl, send) : message);
    }
    shownTrouble = loginUrl ?? text;
    const shown = stderr || "Nothing on stderr.";
    if (log.textContent === shown) return;
    const following = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
    fill(log, shown);
    if (following) log.scrollTop = log.scrollHeight;
  }
  return { element, update };
}

function loginBox(name, url, send) {
  const link = h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, `Log in at ${new URL(url).host}`);
  const address = h("input", { class: "dirt-input dirt-grow", placeholder: "http://127.0.0.1…", "aria-label": "The last page's address" });
  const finish = () => address.value.trim() && send("paste", { name, address: address.value });
  address.addEventListener("keydown", ({ key }) => key === "Enter" && finish());
  const cancel = button("Cancel", () => send("cancel_login", { name }), { kind: "quiet" });
  return h(
    "div",
    { class: "dirt-login", role: "form", "aria-label": `Login to ${name}` },
    h("div", { class: "dirt-row" }, h("span", { class: "dirt-spinner" }), link),
    h("div", { class: "dirt-muted" }, "If the browser ends on a page that does not load, paste that page's address here."),
    h("div", { class: "dirt-row" }, address, button("Finish", finish), cancel),
  );
}

function toolList(model) {
  const list = h("div", { class: "dirt-list" });
  const search = h("input", { class: "dirt-input", type: "search", placeholder: "Search", "aria-label": "Search tools" });
  function draw() {
    const tools = model.get("_tools");
    const words = search.value.toLowerCase().split(/\s+/);
    const matches = (tool) => words.every((word) => `${tool.server} ${tool.name} ${tool.description}`.toLowerCase().includes(word));
    const found = tools.filter(matches);
    if (found.length) fill(list, found.map(toolRow));
    else if (tools.length) fill(list, emptyState("search", "No tool matches", "Try fewer words."));
    else fill(list, emptyState("server", "No tools yet", "Start a server above, or add one with `%mcp add`."));
  }
  search.addEventListener("input", draw);
  watch(model, ["_tools"], draw);
  return column("Tools", list, search);
}

function toolRow(tool) {
  return h(
    "details",
    { class: "dirt-tool" },
    h(
      "summary",
      { class: "dirt-row" },
      h("code", {}, tool.name),
      h("span", { class: "dirt-clip dirt-grow dirt-muted" }, tool.description),
      h("span", { class: "dirt-badge" }, tool.server),
    ),
    h("p", {}, tool.description),
    h("pre", { class: "dirt-muted" }, tool.signature),
    copyable(tool.line),
  );
}

function callList(model) {
  const list = h("div", { class: "dirt-list" });
  watch(model, ["_calls"], () => {
    const calls = model.get("_calls");
    const none = emptyState("play", "No calls yet", "Calls from the chat, forms and `%mcp call` show here.");
    fill(list, calls.length ? calls.map(callRow) : none);
  });
  return column("Recent calls", list);
}

function callRow(call) {
  const outcome = { class: `dirt-row dirt-${call.is_error ? "bad" : "good"}`, role: "img", "aria-label": call.is_error ? "failed" : "succeeded" };
  return h(
    "div",
    { class: "dirt-call dirt-row", title: `${call.server} ${call.tool} ${call.preview}` },
    h("span", outcome, icon(call.is_error ? "alert" : "check")),
    h("code", { class: "dirt-clip dirt-grow" }, call.tool, " ", h("span", { class: "dirt-muted" }, call.preview)),
    h("span", {}, duration(call.seconds)),
    h("time", { class: "dirt-muted" }, new Date(call.started * 1000).toLocaleTimeString([], { hour12: false })),
  );
}

function column(title, list, control) {
  const head = h("header", { class: "dirt-row" }, h("span", { class: "dirt-caption dirt-grow" }, title), control);
  return h("section", { "aria-label": title }, head, list);
}
