import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { binary, scratchLoop } from "./support.js";

test("the README's commands mend a project", async (t) => {
  const readme = readFileSync(join(import.meta.dirname, "../../README.md"), "utf8");
  const lines = [...readme.matchAll(/```sh\n([^`]*(?:`\w+`[^`]*)*)```/g)].flatMap(([, block]) =>
    block.trim().split("\n"),
  );
  const others = lines.filter((line) => !line.startsWith("loopspec "));
  // tests/packages installs it, and tests/run is what is running.
  assert.deepEqual(
    others.map((line) => line.split(/ +#/)[0]),
    ["cargo install --locked --path .", "tests/run"],
  );

  const loop = await scratchLoop(t, "claude", ({ number }) => [{ shell: "echo 3 > value" }][number]);
  loop.write("Makefile", "test:\n\tgrep -qx 3 value\n");
  const script = ["rm loop.toml", ...lines.filter((line) => !others.includes(line))].join("\n");
  const env = { ...loop.env, PATH: `${dirname(binary)}:${loop.env.PATH}` };
  await promisify(execFile)("bash", ["-ec", script], { cwd: loop.dir, env });
  assert.equal(loop.sh("cat value"), "3\n");
});
