// Node's side of the sandbox: it makes the script's context and carries lines between that and Python.
// Only strings go in or come out. Any object of this realm would lead the script to `process`.
"use strict";

const { readSync, writeSync } = require("node:fs");
const vm = require("node:vm");

const SCRIPT = "script.js";
const chunk = Buffer.alloc(1 << 16);

// Python sends one line of ASCII and then waits, so a read never runs into the next message.
function readLine() {
  let line = "";
  for (;;) {
    const count = readSync(0, chunk);
    if (count === 0) process.exit(1);
    line += chunk.latin1Slice(0, count);
    if (chunk[count - 1] === 0x0a) return line;
  }
}

function writeLine(line) {
  const bytes = Buffer.from(`${line}\n`);
  for (let done = 0; done < bytes.length; ) done += writeSync(1, bytes, done);
}

// A stack overflow can strike between a call and its reply, which must not answer the next call.
let awaitingReply = false;

function exchange(line, wantsReply) {
  if (typeof line !== "string" || (wantsReply && awaitingReply)) return undefined;
  if (!wantsReply) return writeLine(line);
  awaitingReply = true;
  writeLine(line);
  const reply = readLine();
  awaitingReply = false;
  return reply;
}

function compile(code, filename) {
  const importModuleDynamically = () => {
    throw "import() is not available";
  };
  return new vm.Script(code, { filename, importModuleDynamically });
}

function main({ prelude, tables, settings, code }) {
  let script;
  try {
    script = compile(`(async function () {${code}\n})`, SCRIPT);
  } catch (error) {
    const line = /^script\.js:(\d+)/.exec(error.stack)?.[1];
    const place = line ? ` (line ${Math.min(line, code.split("\n").length)})` : "";
    return writeLine(JSON.stringify(["error", `${error}${place}`]));
  }

  const context = vm.createContext(Object.create(null), { codeGeneration: { strings: false, wasm: false } });
  const install = compile(prelude, "prelude.js").runInContext(context);
  const readers = compile(tables, "tables.js").runInContext(context);
  const { run, fail } = install(exchange, readers, JSON.stringify(settings));

  // The script's values are handed back to its own realm unread: to read one could run its code.
  process.on("unhandledRejection", (reason) => fail(reason));
  process.once("beforeExit", () => fail("The script waits for a promise that can never settle."));
  try {
    run(script.runInContext(context, { displayErrors: false }));
  } catch (thrown) {
    fail(thrown);
  }
}

writeLine('["ready"]');
main(JSON.parse(readLine()));
