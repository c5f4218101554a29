// Runs in the script's context, before the script: it builds `mem` and `console`, then freezes the realm.
// `exchange` is the one object here that belongs to the host. It stays in this closure.
(function install(exchange, readers, settings) {
  "use strict";

  const { calls, maxMessage } = JSON.parse(settings);
  const MAX_ERROR = 1900;

  function toPlain(_key, value) {
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return Array.from(value);
    return typeof value === "bigint" || value instanceof Error ? String(value) : value;
  }

  // JSON.stringify escapes only those surrogates that lack their other half, which UTF-8 cannot carry.
  const encode = (value) =>
    JSON.stringify(value, toPlain)?.replace(/\\\\|\\ud[89a-f]../g, (found) => (found === "\\\\" ? found : "\ufffd"));
  const show = (value) => (typeof value === "object" && !(value instanceof Error) ? encode(value) : String(value));

  function cross(line, wantsReply) {
    try {
      const reply = exchange(line, wantsReply);
      if (!wantsReply || typeof reply === "string") return reply;
    } catch {
      // What the host throws, when the stack overflows on its side, must not reach the script.
    }
    throw new RangeError("Maximum call stack size exceeded");
  }

  function tell(kind, value) {
    const line = encode([kind, value]);
    cross(line.length > maxMessage ? '["overflow"]' : line, false);
  }

  // For a call that is made often, Python offers a table with one of its replies.
  const fromTable = new Map();

  // It comes in slices, since the text of a whole table would take several times the table's memory.
  function column(name, length, Type = Array) {
    const items = new Type(length);
    for (let done = 0; done < length; ) {
      for (const item of JSON.parse(cross(encode(["slice", name, done]), true))) items[done++] = item;
    }
    return items;
  }

  function call(name, args) {
    const known = fromTable.get(name)?.(args[0], args[1]);
    if (known !== undefined) return known;
    while (args.length > 0 && args.at(-1) === undefined) args.pop();
    const line = encode(["call", name, args]);
    if (line.length > maxMessage) throw new RangeError(`The arguments of mem.${name} are over ${maxMessage} characters`);
    const reply = JSON.parse(cross(line, true));
    if ("error" in reply) throw new Error(reply.error);
    if (reply.lengths) fromTable.set(name, readers[name]((key, Type) => column(key, reply.lengths[key], Type)));
    return reply.value;
  }

  function fail(thrown) {
    let text = "The script threw a value that cannot be shown.";
    try {
      const line = /script\.js:(\d+)/.exec(thrown?.stack)?.[1];
      text = show(thrown).slice(0, MAX_ERROR) + (line ? ` (line ${line})` : "");
    } catch {
      // The default stands.
    }
    tell("error", text);
  }

  async function run(script) {
    try {
      tell("result", await script());
    } catch (thrown) {
      fail(thrown);
    }
  }

  // Freezing a prototype would also forbid `counts.constructor = 1` and `this.name = "MyError"` on the
  // objects that inherit from it, unless its properties are accessors.
  function allowShadowing(prototype, keys) {
    for (const key of keys) {
      const inherited = prototype[key];
      Object.defineProperty(prototype, key, {
        get: () => inherited,
        set(value) {
          Reflect.defineProperty(this, key, { value, writable: true, enumerable: true, configurable: true });
        },
      });
    }
  }

  function freezeAll(roots) {
    const found = new Set(roots);
    for (const item of found) {
      if (Object(item) !== item || item === globalThis) continue;
      found.add(Object.getPrototypeOf(Object.freeze(item)));
      for (const key of Reflect.ownKeys(item)) {
        const { value, get, set } = Object.getOwnPropertyDescriptor(item, key);
        found.add(value).add(get).add(set);
      }
    }
  }

  const log = (...values) => tell("log", values.map(show).join(" "));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log, table: log, dir: log };
  globalThis.mem = Object.fromEntries(calls.map((name) => [name, (...args) => call(name, args)]));
  for (const name of ["Atomics", "FinalizationRegistry", "SharedArrayBuffer", "WebAssembly"]) delete globalThis[name];

  const names = Object.getOwnPropertyNames(globalThis);
  for (const name of names) Object.defineProperty(globalThis, name, { value: globalThis[name], writable: false, configurable: false });
  allowShadowing(Object.prototype, ["constructor", "hasOwnProperty", "toLocaleString", "toString", "valueOf"]);
  for (const name of names.filter((name) => name.endsWith("Error"))) {
    allowShadowing(globalThis[name].prototype, ["name", "message"]);
  }
  // Some intrinsics have no global name, and are reached only through their instances.
  const iterators = ["", [], new Map(), new Set()].map((iterable) => iterable[Symbol.iterator]());
  const functions = [function* () {}, async function () {}, async function* () {}];
  freezeAll([...names.map((name) => globalThis[name]), ...iterators, "".matchAll(/./g), ...functions]);

  return { run, fail };
});
