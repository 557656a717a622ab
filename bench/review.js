// How long the server keeps an editor waiting while it lays out a large review, and while a run prints fast.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

import { Client } from "./client.js";

const FILES = 1000;
const root = mkdtempSync(join(process.env.BENCH_DIR, "review-"));
const path = join(root, "loop.toml");
const uri = pathToFileURL(path).href;
const spec = (agent) => `goal.objective = "Edit every file."
agent.command = "${agent}"
backstop.max_iterations = 1
gate.none = "It stays on a branch."
evaluation.checks = [{ run = "grep -q edited src/0.txt" }]
`;
mkdirSync(join(root, "src"));
for (let number = 0; number < FILES; number++) {
  writeFileSync(join(root, `src/${number}.txt`), `file ${number}\n${"a line of text\n".repeat(200)}`);
}
writeFileSync(path, spec("sed -i '1s/^/edited /; 150s/^/edited /' src/*"));
execFileSync("git", ["init", "-q"], { cwd: root });
execFileSync("loopspec", ["run"], { cwd: root, stdio: "ignore" });
const client = await Client.start(["loopspec", "lsp"], root);

/** Asks for hovers and lenses until `work` is done, and prints how long they took. */
async function whileWorking(name, work) {
  const started = performance.now();
  let isDone = false;
  const done = work.then(() => (isDone = true));
  const times = [];
  while (!isDone) {
    for (const method of ["hover", "codeLens"]) {
      const asked = performance.now();
      await client.request(`textDocument/${method}`, { textDocument: { uri }, position: { line: 0, character: 6 } });
      times.push(performance.now() - asked);
    }
    await sleep(5);
  }
  await done;
  times.sort((a, b) => a - b);
  const [median, worst] = [times[times.length >> 1], times.at(-1)].map((time) => time.toFixed(1));
  const total = Math.round(performance.now() - started);
  console.log(
    `${name}: ${total} ms in all; of ${times.length} requests the median took ${median} ms, the slowest ${worst} ms`,
  );
}

const open = (text) =>
  client.notify("textDocument/didOpen", { textDocument: { uri, languageId: "toml", version: 1, text } });
open(spec("true"));
await whileWorking(`a review of ${FILES} files`, client.request("loopspec/review", { uri }));
await whileWorking("the same review again", client.request("loopspec/review", { uri }));
open(spec("timeout 3 yes a line of a very long log"));
for (const command of ["fresh", "run"]) {
  const ended = client.next(
    ({ method, params }) => method === "window/showMessage" && /unfinished/.test(params.message),
  );
  await client.request("workspace/executeCommand", { command: `loopspec.${command}`, arguments: [uri] });
  await whileWorking(`${command === "run" ? "a loop" : "an iteration"} that prints without pause`, ended);
}
process.exit();
