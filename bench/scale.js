// Times each request and command on large inputs. Arguments pick the scenes.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";

import { Client } from "./client.js";
import { CAP, median, milliseconds, repository, spec, times } from "./support.js";

/** The first time, which finds no cache, and the median of the next four. */
async function time(label, action) {
  const taken = [];
  while (taken.length < 5) taken.push(await milliseconds(action));
  console.log(
    `  ${label.padEnd(28)} first ${taken[0].toFixed(1).padStart(7)} ms, then ${median(taken.slice(1)).toFixed(1).padStart(7)} ms`,
  );
}

function cli(root, args, code = 0) {
  const { status, stdout, stderr } = spawnSync("loopspec", args.split(" "), {
    cwd: root,
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (status !== code) throw new Error(`${args} exited with ${status}: ${stdout.slice(-500)}${stderr.slice(-500)}`);
  return stdout;
}

async function opened(root, text) {
  const client = await Client.start(["loopspec", "lsp"], root);
  const taken = await milliseconds(() => (client.open(join(root, "loop.toml"), text), client.diagnostics(() => true)));
  console.log(`  ${"open".padEnd(28)} first ${taken.toFixed(1).padStart(7)} ms`);
  return client;
}

async function timeRequests(root, text) {
  const client = await opened(root, text);
  // A huge project is listed in the background.
  if (text.includes("protect")) await client.diagnostics((found) => found.some(({ code }) => code === "dead-glob"));
  const at = (start, character) => ({ line: client.lines.findIndex((line) => line.startsWith(start)), character });
  const [top, cap] = [{ line: 0, character: 0 }, at(CAP, 0).line];
  const whole = { range: { start: top, end: { line: client.lines.length - 1, character: 0 } } };
  await time("keystroke", () => (client.setLine(cap, client.lines[cap] + " "), client.diagnostics(() => true)));
  for (const [feature, params, expected, about = ""] of [
    ["codeLens", {}, "Run one iteration"],
    ["codeAction", { range: { start: top, end: top }, context: { diagnostics: [] } }, "Run one iteration"],
    ["inlayHint", whole, "["],
    ["documentSymbol", {}, "backstop"],
    ["documentLink", {}, "["],
    ["foldingRange", {}, "startLine"],
    ["selectionRange", { positions: [at(CAP, 3)] }, "parent"],
    ["hover", { position: { line: 0, character: 1 } }, "Task fit", "verdict"],
    ["hover", { position: at("[guardrail]", 3) }, "ocked", "guardrail"],
    ["completion", { position: at("writable", 17) }, "label", "path"],
    ["completion", { position: at("run =", 7) }, "cargo test", "command"],
  ]) {
    await time(`${feature} ${about}`, () => client.ask(feature, params, expected));
  }
  client.close();
  await time("check", () => cli(root, "check loop.toml"));
  await time("assess", () => cli(root, "assess loop.toml"));
}

/** Runs a loop to its end, unless the scratch folder has it already, and times what reads its records. */
async function timeRecords(name, files, code, headline) {
  const root = repository(name, Object.entries(files));
  if (!existsSync(join(root, ".git/loopspec")))
    console.log(`  the run: ${((await milliseconds(() => cli(root, "run", code))) / 1000).toFixed(0)} s`);
  await time("status", () => cli(root, "status", code));
  await time("report", () => cli(root, "report"));
  await time("check", () => cli(root, "check"));
  const client = await opened(root, files["loop.toml"]);
  const isShown = async () =>
    JSON.stringify(await client.request("textDocument/codeLens", { textDocument: { uri: client.uri } })).includes(
      headline,
    );
  await time("the result in the lens", async () => {
    while (!(await isShown()));
  });
  const status = () => client.request("loopspec/status", { uri: client.uri });
  await time("loopspec/status", status);
  client.closeDocument();
  await time("loopspec/status, not open", status);
  client.close();
}

const CARGO = [
  ["Cargo.toml", ""],
  ["src/lib.rs", ""],
];
const loop = (agent, check, rest) =>
  `agent.command = '${agent}'\ngoal.objective = "Count."\nevaluation.checks = [{ run = '${check}' }]\ngate.none = "A benchmark."\n${rest}\n`;

const SCENES = {
  checks: () => timeRequests(repository("checks", [...CARGO, ["loop.toml", spec(1000)]]), spec(1000)),
  async files() {
    const text = spec(0).replace("[guardrail]", '[guardrail]\nprotect = ["**/*.golden"]\nunprotect = ["docs/**"]');
    const files = times(200_000, (n) => [`crates/c${n % 400}/m${n % 7}/f${n}.rs`, ""]);
    const root = repository("files", [...CARGO, ["loop.toml", text], ...files]);
    await timeRequests(root, text);
    await time("init", () => (cli(root, "init new --agent claude --goal x"), rmSync(join(root, "new.loop.toml"))));
  },
  async specs() {
    const root = repository("specs", [...CARGO, ...times(1000, (n) => [`loops/${n}.loop.toml`, spec(0)])]);
    await time("check", () => cli(root, "check"));
  },
  async start() {
    const root = repository("start", [
      ["loop.toml", loop("echo $EPOCHREALTIME", "grep -q 3 value", "backstop.max_iterations = 1")],
    ]);
    const delays = times(15, () => {
      const started = Date.now();
      const { record } = JSON.parse(cli(root, "run --fresh --json", 1));
      return readFileSync(join(record, "iterations/1/agent.log"), "utf8") * 1000 - started;
    });
    console.log(`  the first agent call, with its baseline check: ${median(delays).toFixed(0)} ms`);
  },
  iterations() {
    const text = loop("echo $LOOP_ITERATION > value", "cat value; false", "backstop.max_iterations = 10000");
    return timeRecords("iterations", { "loop.toml": text }, 1, "#10000");
  },
  queue() {
    const rest = "backstop.max_iterations = 2\nqueue = { file = 'items', max_items = 2000, concurrency = 4 }";
    const files = {
      "loop.toml": loop("echo 3 > value", "grep -q 3 value", rest),
      items: times(2000, (n) => `item ${n}\n`).join(""),
    };
    return timeRecords("queue", files, 0, "done: 2000 items");
  },
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SCENES)) {
  console.log(name);
  await SCENES[name]();
}
