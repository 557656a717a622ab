// Neovim loses no work, and acts only on what the user sees.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { describe, test } from "node:test";

import { MENDED_CHECK, projectWithLoops, PUSHING_CHECK, specText } from "./loops.js";
import { until } from "./support.js";
import { openNeovim } from "./terminal.js";

/** A new project, which `prepare` fills, and Neovim on the spec of the loop `first`. */
async function start(t, prepare) {
  const project = projectWithLoops();
  prepare(project);
  const nvim = openNeovim(project, "first.loop.toml");
  t.after(async () => {
    await nvim.close();
    rmSync(project.home, { recursive: true, force: true, maxRetries: 5 });
  });
  await nvim.sees(/Run one iteration/);
  return { project, nvim };
}

function finished(project) {
  project.addLoop("first");
  project.runLoop("first", 0);
}

function twoAtGates(project) {
  for (const name of ["first", "second"]) project.addLoop(name, { pushes: true });
  for (const name of ["first", "second"]) project.runLoop(name, 3);
}

describe("Neovim, on apply", () => {
  test("keeps both the fix and what was typed and not saved", async (t) => {
    const { project, nvim } = await start(t, finished);
    await nvim.sees(/#1 done/);
    nvim.ex("split first.txt");
    nvim.normal("GA typed");
    nvim.ex("Loop apply");
    await nvim.sees(/^mended\n2\n3\n4\nlast typed$/m);
    nvim.normal("GA again");
    nvim.ex("write");
    await nvim.sees(/written/);
    assert.equal(project.read("first.txt"), "mended\n2\n3\n4\nlast typed again\n");
  });

  test("reloads a buffer, even one that is in no window", async (t) => {
    const { nvim } = await start(t, finished);
    nvim.ex("edit first.txt | buffer first.loop.toml | Loop apply");
    await nvim.sees(/Applied .*first.txt/);
    nvim.ex("echo 'it holds' getbufline('first.txt', 1)[0]");
    await nvim.sees(/it holds mended/);
  });

  test("takes only the queue's item whose diff is shown", async (t) => {
    const { project, nvim } = await start(t, (project) => {
      project.addQueue("first", ["left", "right"]);
      project.runLoop("first", 3);
    });
    nvim.ex("Loop diff 2");
    await nvim.sees(/\+\+\+ b\/right/);
    nvim.ex("Loop apply");
    await nvim.sees(/Applied .*right.txt/);
    assert.match(project.read("left.txt"), /^broken/);
  });

  test("does nothing if a changed buffer cannot be saved", async (t) => {
    const { project, nvim } = await start(t, finished);
    nvim.ex("split first.txt");
    nvim.normal("GA typed");
    nvim.ex("setlocal readonly | Loop apply");
    await nvim.sees(/nothing was done, as the editor could not save first.txt/);
    assert.match(project.read("first.txt"), /^broken/);
  });
});

describe("Neovim, with two loops at their gates", () => {
  async function openSecond(nvim) {
    nvim.ex("edit second.loop.toml");
    await nvim.sees(/waiting for you[^]*Mend second/);
  }

  test("applies and approves the one whose diff is shown", async (t) => {
    const { project, nvim } = await start(t, twoAtGates);
    nvim.ex("Loop diff");
    await nvim.sees(/\+\+\+ b\/first.txt/);
    nvim.ex("wincmd p");
    await openSecond(nvim);
    nvim.ex("wincmd p | Loop apply");
    await nvim.sees(/Applied .*first.txt/);
    assert.match(project.read("second.txt"), /^broken/);
    nvim.ex("Loop approve");
    await nvim.sees(/first: #1 done/);
    assert.deepEqual([project.isPushed("first"), project.isPushed("second")], [true, false]);
  });

  test("approves the one whose record is open, and not the spec beside it", async (t) => {
    const { project, nvim } = await start(t, twoAtGates);
    nvim.ex(`execute 'split' fnameescape('${project.status("second").record}/result.diff')`);
    await nvim.sees(/\+\+\+ b\/second.txt/);
    nvim.ex("Loop approve");
    await nvim.sees(/: #1 done/);
    assert.deepEqual([project.isPushed("first"), project.isPushed("second")], [false, true]);
  });

  test("asks which one is meant, from any other file", async (t) => {
    const { project, nvim } = await start(t, twoAtGates);
    await openSecond(nvim);
    nvim.ex("edit first.txt | Loop approve");
    await nvim.pick(/first.loop.toml/);
    await nvim.sees(/first: #1 done/);
    assert.deepEqual([project.isPushed("first"), project.isPushed("second")], [true, false]);
  });
});

test("Neovim never takes a refused push for done, and runs it again only when told to", async (t) => {
  const { project, nvim } = await start(t, (project) => {
    project.addLoop("first", { pushes: true });
    project.runLoop("first", 3);
    project.refusePushes();
  });
  nvim.ex("Loop approve");
  await nvim.sees(/a gated action failed \| Review \| Diff \| Run the action again \| It took effect \| Reject/);
  nvim.ex("Loop approve");
  await nvim.sees(/The action `push` failed[^]*1: Run it again\n2: It took effect/);
  nvim.screenshot("neovim-failed-action");
  nvim.press("Escape");
  await nvim.loses(/1: Run it again/);
  assert.equal(project.refusals(), 1);
  project.acceptPushes();
  nvim.ex("Loop approve");
  await nvim.pick(/Run it again/);
  await nvim.sees(/#1 done: checks pass, verified/);
  assert.equal(project.isPushed("first"), true);
});

test("Neovim asks before a new run replaces a result, which can still be applied", async (t) => {
  const { project, nvim } = await start(t, finished);
  await nvim.sees(/#1 done/);
  nvim.ex("Loop step");
  await nvim.sees(/you have not applied its result[^]*1: Apply it/);
  assert.equal(project.status("first").run, 1);
  await nvim.pick(/Start a new run/);
  await nvim.sees(/first: #1 done/);
  assert.equal(project.status("first").run, 2);
  nvim.normal("gra");
  await nvim.pick(/Apply the result of run 1/);
  await nvim.sees(/Applied .*first.txt/);
  assert.match(project.read("first.txt"), /^mended/);
});

test("Neovim shows a new spec under an old name as not run yet", async (t) => {
  const { project, nvim } = await start(t, finished);
  await nvim.sees(/#1 done.*Review/);
  project.write("../other.toml", specText("other"));
  nvim.ex("%delete | 0read ~/other.toml | write");
  nvim.normal("gg");
  await nvim.sees(/not run yet[^]*Mend other/);
  assert.doesNotMatch(nvim.screen(), /done|Review|Apply|✓/);
});

test("Neovim saves a new test before it runs", async (t) => {
  const { project, nvim } = await start(t, (project) => project.addTestedLoop("first"));
  nvim.ex("split checks/first.sh");
  nvim.normal("Gogrep -q more first.txt");
  nvim.ex("Loop step");
  await nvim.sees(/first: #1 not done/);
  assert.match(project.read("checks/first.sh"), /grep -q more/);
});

test("Neovim says that a run which has begun does not see a new test", async (t) => {
  const { project, nvim } = await start(t, (project) => project.addTestedLoop("first", { iterations: 2 }));
  nvim.ex("Loop step");
  await nvim.sees(/first: #1 not done/);
  nvim.ex("split checks/first.sh");
  nvim.normal("Gogrep -q more first.txt");
  nvim.ex("Loop step");
  await nvim.sees(/does not see your later edits \(checks\/first.sh\)/);
  await nvim.sees(/out of date/);
  assert.equal(project.status("first").outcome, null);
});

test("Neovim's quick fix for a push keeps the check's comments", async (t) => {
  const { project, nvim } = await start(t, finished);
  project.write("pushing.loop.toml", specText("first", { check: PUSHING_CHECK }));
  nvim.ex("edit +/git.push pushing.loop.toml");
  await nvim.sees(/cannot be undone/);
  nvim.normal("gra");
  await nvim.pick(/Move it to a gated action/);
  await nvim.sees(/\[\[gate.actions\]\]/);
  nvim.ex("write");
  await until("the saved spec", () => project.read("pushing.loop.toml").includes("[[gate.actions]]"));
  assert.ok(project.read("pushing.loop.toml").includes(MENDED_CHECK), project.read("pushing.loop.toml"));
});
