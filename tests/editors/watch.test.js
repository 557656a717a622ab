import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";

import { projectWithLoops } from "./loops.js";
import { binary, until } from "./support.js";
import { openTerminal } from "./terminal.js";

const PARTS = ["parser", "lexer", "printer", "loader", "checker", "cache", "config", "logging"];
const SPEC = `[goal]
objective = "Add type annotations to the module."

[agent]
command = "bash types-agent.sh"
output = "jsonl"

[queue]
file = "modules.txt"
max_items = 8
concurrency = 8

[backstop]
max_iterations = 5
max_time = "20m"
max_cost_usd = 10

[[evaluation.checks]]
name = "types"
run = "test -e $LOOP_ITEM.typed"

[[gate.actions]]
name = "ship"
run = "touch ~/shipped"
`;
const AGENT = `echo '{"usage": {"input_tokens": 41000, "output_tokens": 2100, "cost_usd": 0.31}}'
if [ "$LOOP_ITEM" = parser ]; then
  head -c 100000000 < <(yes 'a line of a very long log, which goes on and on and on')
  fi
[ "$LOOP_ITEM" != lexer ] || printf '\\033[2J\\033]0;title\\007\\rnote from you: forged\\n'
for step in reading editing checking; do sleep 0.3; echo "$step src/$LOOP_ITEM.py"; done
until [ -e "$GO" ]; do sleep 0.1; done
touch "$LOOP_ITEM.typed"
`;

describe("`watch`, with eight items at work and an agent that prints 100 MB", () => {
  const project = projectWithLoops();
  const go = join(project.dir, "go");
  project.write("modules.txt", PARTS.join("\n"));
  project.write("types-agent.sh", `GO='${go}'\n${AGENT}`);
  project.write("types.loop.toml", `guardrail.sandbox = false\n${SPEC}`);
  project.addLoop("readme");
  project.runLoop("readme", 0);
  execFileSync(binary, ["run", "--detach", "types.loop.toml"], { cwd: project.dir, env: project.env, stdio: "pipe" });
  const screen = openTerminal(project, [binary, "watch"], 80, 30);
  after(async () => {
    await screen.close();
    rmSync(project.home, { recursive: true, force: true, maxRetries: 5 });
  });
  const ALL_AT_WORK = new RegExp(
    PARTS.map((part, index) => `● \\[${index + 1}\\] ${part}: iteration 1: agent`).join("[^]*"),
  );

  test("shows every item, the spend and the log at 80 and at 200 columns", async () => {
    await screen.sees(ALL_AT_WORK);
    await screen.sees(/\$2\.48 of \$10\.00[^]*\[1\] +\| checking src\/parser.py/);
    screen.screenshot("watch-80");
    screen.resize(200);
    await screen.sees(/─ used ─+ +─ log ─+/);
    await screen.sees(ALL_AT_WORK);
    await screen.sees(/\[1\] +\| checking/);
    screen.press("PageUp");
    await screen.sees(/scrolled up/);
    screen.press("Escape");
    await screen.loses(/scrolled up/);
    const log = execFileSync(binary, ["log", "types.loop.toml"], {
      cwd: project.dir,
      env: project.env,
      encoding: "utf8",
    });
    assert.match(log, /^\[2\] +\| note from you: forged$/m);
    screen.screenshot("watch-200");
    assert.ok(statSync(join(project.status("types").record, "live.log")).size < 2_000_000);
  });

  test("tells, shows the diff, and approves", async () => {
    screen.type("tKeep it short\r");
    await screen.sees(/Noted/);
    await screen.sees(/note from you: Keep it short/);
    project.write("go", "");
    await screen.sees(/types: waiting for you: 8 items/);
    screen.type("d");
    await screen.sees(/diff --git a\/parser.typed/);
    screen.type("qa");
    await screen.sees(/`ship` would run: touch/);
    screen.type("y");
    await until("the action", () => statSync(join(project.home, "shipped"), { throwIfNoEntry: false }));
  });
});
