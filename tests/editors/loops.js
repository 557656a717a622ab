// A project with a remote, to which a test adds small loops of its own.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { binary, scratchProject } from "./support.js";

/** A check with a push in it, and what the quick fix is to leave of it. */
export const PUSHING_CHECK = "# Quick ones first.\ntest -d src # Not docs.\ngit push\n# The end.\n";
export const MENDED_CHECK = PUSHING_CHECK.replace("git push\n", "");

/**
 * Its agent mends the first line of each file, in the last of its `iterations`. With `pushes`, the result goes to the
 * remote's branch `name`.
 */
export function specText(name, settings = {}) {
  const { files = [`${name}.txt`], check = `grep -q mended ${files[0]}`, iterations = 1, pushes } = settings;
  const push = `[[gate.actions]]\nname = "push"\nrun = "git push origin HEAD:refs/heads/${name}"`;
  return `[agent]
command = "if [ $LOOP_ITERATION = ${iterations} ]; then sed -i 1s/broken/mended/ ${files.join(" ")}; fi"

[goal]
objective = "Mend ${name}."

[backstop]
max_iterations = 5
max_time = "1h"

[[evaluation.checks]]
run = '''
${check}'''

${pushes ? push : '[gate]\nnone = "The result stays on a branch."'}
`;
}

export function projectWithLoops() {
  const project = scratchProject();
  const options = { cwd: project.dir, env: project.env, encoding: "utf8" };
  const git = (...args) => execFileSync("git", args, options);
  const remote = join(project.home, "remote.git");
  const hook = join(remote, "hooks/pre-receive");
  git("init", "-q", "--bare", remote);
  git("remote", "add", "origin", remote);
  git("config", "user.name", "t");
  git("config", "user.email", "t@t");
  const add = (name, files, text) => {
    for (const file of files) project.write(file, "broken\n2\n3\n4\nlast");
    project.write(`${name}.loop.toml`, text);
    git("add", "-A");
    git("commit", "-qm", `Add ${name}`);
  };
  return {
    ...project,
    /** Commits `NAME.loop.toml` with the files that it mends. */
    addLoop: (name, settings = {}) => add(name, settings.files ?? [`${name}.txt`], specText(name, settings)),
    /** Its check runs every line of `checks/NAME.sh`. */
    addTestedLoop(name, settings = {}) {
      mkdirSync(join(project.dir, "checks"), { recursive: true });
      project.write(`checks/${name}.sh`, `grep -q mended ${name}.txt\n`);
      add(name, [`${name}.txt`], specText(name, { ...settings, check: `bash -e checks/${name}.sh` }));
    },
    /** Each item mends `ID.txt` and `ID.more`, and then waits at a gate. */
    addQueue(name, ids) {
      const filesOf = (id) => [`${id}.txt`, `${id}.more`];
      project.write(`${name}.json`, JSON.stringify(ids.map((id) => ({ id }))));
      const text = specText(name, { files: filesOf("$LOOP_ITEM"), pushes: true });
      add(name, ids.flatMap(filesOf), `${text}\n[queue]\nfile = "${name}.json"\nmax_items = 5\n`);
    },
    /** Runs it in a terminal, to its end or its gate. */
    runLoop(name, exitCode) {
      const run = spawnSync(binary, ["run", `${name}.loop.toml`], options);
      assert.equal(run.status, exitCode, run.stdout + run.stderr);
    },
    status: (name) => JSON.parse(spawnSync(binary, ["status", "--json", `${name}.loop.toml`], options).stdout),
    isPushed: (name) => git("ls-remote", "origin", `refs/heads/${name}`) !== "",
    refusePushes: () => writeFileSync(hook, "#!/bin/sh\necho refused >>../refusals\nexit 1\n", { mode: 0o755 }),
    acceptPushes: () => rmSync(hook),
    refusals: () => project.read("../refusals").trim().split("\n").length,
  };
}
