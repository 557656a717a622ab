// VS Code loses no work, and acts only on what the user sees.
import assert from "node:assert/strict";
import { beforeEach, describe, test } from "node:test";

import { inVsCode, LENS } from "./code-server.js";
import { MENDED_CHECK, projectWithLoops, PUSHING_CHECK, specText } from "./loops.js";
import { until } from "./support.js";

const TOAST = ".notification-toast";
const QUESTION = ".quick-input-widget";

describe("VS Code, with work at stake", () => {
  const project = projectWithLoops();
  const it = inVsCode({ trusted: true }, project);
  const click = (text) => it.editor.page.locator(LENS, { hasText: new RegExp(text) }).click();

  beforeEach(async () => {
    await it.editor.command("Notifications: Clear All Notifications");
    await it.editor.command("View: Close All Editor Groups");
    await it.editor.counts(".tab", 0);
  });

  async function openLoop(name, lens) {
    await it.editor.open(`${name}.loop.toml`);
    await it.editor.sees(LENS, lens);
  }

  async function typeAtEnd(file, text) {
    await it.editor.open(file);
    await it.editor.page.keyboard.press("Control+End");
    await it.editor.page.keyboard.type(text);
    await it.editor.counts(".tab.dirty", 1);
  }

  async function save() {
    await it.editor.page.keyboard.press("Control+s");
    await it.editor.counts(".tab.dirty", 0);
  }

  /** Two loops at their gates. The first one's diff is shown, and the second's spec was opened last. */
  async function showDiffOfFirst(first, second, files) {
    project.addLoop(first, { files, pushes: true });
    project.addLoop(second, { pushes: true });
    for (const name of [first, second]) project.runLoop(name, 3);
    await openLoop(first, /waiting for you/);
    await click("Diff");
    await it.editor.sees(".monaco-diff-editor .modified .view-line", /mended/);
    await it.editor.command("View: Keep Editor");
    await openLoop(second, /waiting for you/);
    await it.editor.page.locator(".tab", { hasText: /loop's change/ }).click();
    await it.editor.sees(".tab.active", /loop's change/);
  }

  test("apply keeps both the fix and what was typed and not saved", async () => {
    const { editor } = it;
    project.addLoop("typing");
    project.runLoop("typing", 0);
    await typeAtEnd("typing.txt", " typed");
    await openLoop("typing", /#1 done/);
    await click("Apply");
    await editor.sees(TOAST, /Applied .*typing.txt/);
    await editor.open("typing.txt");
    await editor.sees(".view-line", /^mended$/m);
    await typeAtEnd("typing.txt", " again");
    await save();
    assert.equal(project.read("typing.txt"), "mended\n2\n3\n4\nlast typed again");
  });

  for (const [kind, first, second, files] of [
    ["one file", "alpha", "beta", ["alpha.txt"]],
    ["several files", "gamma", "delta", ["gamma.txt", "more.txt"]],
  ]) {
    test(`from a diff of ${kind}, the palette applies and approves that diff's loop`, async () => {
      const { editor } = it;
      await showDiffOfFirst(first, second, files);
      await editor.command("Loop: Apply the Result");
      await editor.sees(TOAST, new RegExp(`Applied .*${first}.txt`));
      assert.match(project.read(`${second}.txt`), /^broken/);
      await editor.command("Loop: Approve");
      await editor.sees(TOAST, new RegExp(`${first}: #1 done`));
      assert.deepEqual([project.isPushed(first), project.isPushed(second)], [true, false]);
    });
  }

  test("from the diff of a queue's item, the palette applies that item alone", async () => {
    const { editor } = it;
    project.addQueue("queue", ["left", "right"]);
    project.runLoop("queue", 3);
    await openLoop("queue", /waiting for you: 2 items/);
    await click("Diff");
    await editor.sees(".monaco-diff-editor .modified .view-line", /mended/);
    await editor.command("Loop: Apply the Result");
    await editor.sees(TOAST, /Applied .*left.txt/);
    assert.match(project.read("right.txt"), /^broken/);
  });

  test("from a run's own text, the palette approves that loop and not the spec beside it", async () => {
    const { editor } = it;
    for (const name of ["read", "beside"]) project.addLoop(name, { pushes: true });
    for (const name of ["read", "beside"]) project.runLoop(name, 3);
    await openLoop("beside", /waiting for you/);
    await editor.command("View: New Editor Group to the Right");
    await editor.open(`${project.status("read").record}/result.diff`);
    await editor.command("Loop: Approve");
    await editor.sees(TOAST, /: #1 done/);
    assert.deepEqual([project.isPushed("read"), project.isPushed("beside")], [true, false]);
  });

  test("from any other file, the palette asks which loop is meant", async () => {
    const { editor } = it;
    for (const name of ["meant", "touched"]) project.addLoop(name, { pushes: true });
    for (const name of ["meant", "touched"]) project.runLoop(name, 3);
    await openLoop("touched", /waiting for you/);
    await editor.open("meant.txt");
    await editor.command("Loop: Approve");
    await editor.sees(QUESTION, /Which loop\?[^]*meant.loop.toml/);
    await editor.screenshot("vscode-which-loop");
    await editor.pick("meant.loop.toml");
    await editor.sees(TOAST, /meant: #1 done/);
    assert.deepEqual([project.isPushed("meant"), project.isPushed("touched")], [true, false]);
  });

  test("a refused push is never taken for done, and runs again only when told to", async () => {
    const { editor } = it;
    project.addLoop("refused", { pushes: true });
    project.runLoop("refused", 3);
    project.refusePushes();
    await openLoop("refused", /waiting for you/);
    await click("Approve");
    await editor.sees(LENS, /a gated action failed\nReview\nDiff\nRun the action again\nIt took effect\nReject/);
    await editor.command("Loop: Approve");
    await editor.sees(QUESTION, /The action `push` failed[^]*Run it again\nIt took effect/);
    await editor.screenshot("vscode-failed-action");
    await editor.page.keyboard.press("Escape");
    assert.equal(project.refusals(), 1);
    project.acceptPushes();
    await click("Run the action again");
    await editor.sees(LENS, /#1 done: checks pass, verified/);
    assert.equal(project.isPushed("refused"), true);
  });

  test("a push that the user vouches for is not called verified", async (t) => {
    const { editor } = it;
    project.addLoop("vouched", { pushes: true });
    project.runLoop("vouched", 3);
    project.refusePushes();
    t.after(project.acceptPushes);
    await openLoop("vouched", /waiting for you/);
    await click("Approve");
    await click("It took effect");
    await editor.sees(LENS, /#1 checks pass; you said that the action took effect/);
  });

  test("the title's button asks before a new run replaces a result, which can still be applied", async () => {
    const { editor } = it;
    project.addLoop("replaced");
    project.runLoop("replaced", 0);
    await openLoop("replaced", /#1 done/);
    await editor.page.locator(".editor-actions").getByLabel("Run One Iteration").click();
    await editor.sees(QUESTION, /you have not applied its result[^]*Apply it/);
    await editor.screenshot("vscode-unapplied");
    assert.equal(project.status("replaced").run, 1);
    await editor.pick("Start a new run");
    await editor.sees(TOAST, /replaced: #1 done/);
    assert.equal(project.status("replaced").run, 2);
    await editor.goTo(5, 1);
    await editor.codeAction(/Apply the result of run 1/);
    await editor.sees(TOAST, /Applied .*replaced.txt/);
    assert.match(project.read("replaced.txt"), /^mended/);
  });

  test("a new spec under an old name has not run yet", async () => {
    const { editor } = it;
    project.addLoop("reused");
    project.runLoop("reused", 0);
    await openLoop("reused", /#1 done[^]*Apply/);
    await editor.command("View: Close All Editors");
    project.write("reused.loop.toml", specText("other"));
    await openLoop("reused", /not run yet/);
    await editor.sees(".statusbar-item", /not run yet/);
    await editor.counts(".statusbar-item .codicon-pass", 0);
    assert.doesNotMatch((await editor.texts(LENS)) + (await editor.marks()), /done|Apply|✓/);
  });

  test("a new test is saved before the run", async () => {
    project.addTestedLoop("tested");
    await typeAtEnd("checks/tested.sh", "grep -q more tested.txt");
    await openLoop("tested", /Run one iteration/);
    await click("Run one iteration");
    await it.editor.sees(LENS, /#1 not done/);
    assert.match(project.read("checks/tested.sh"), /grep -q more/);
  });

  test("a run that has begun says that it does not see a new test", async () => {
    project.addTestedLoop("begun", { iterations: 2 });
    await openLoop("begun", /Run one iteration/);
    await click("Run one iteration");
    await it.editor.sees(TOAST, /#1 not done/);
    await typeAtEnd("checks/begun.sh", "grep -q more begun.txt");
    await openLoop("begun", /#1 not done/);
    await click("Run one iteration");
    await it.editor.sees(TOAST, /does not see your later edits/);
    await it.editor.sees(LENS, /out of date/);
  });

  test("the quick fix for a push keeps the check's comments", async () => {
    const { editor } = it;
    project.addLoop("pushing", { check: PUSHING_CHECK });
    await editor.open("pushing.loop.toml");
    await editor.counts(".squiggly-error", 1);
    await editor.goTo(15, 2);
    await editor.codeAction(/Move it to a gated action/);
    await editor.counts(".tab.dirty", 1);
    await save();
    await until("the saved spec", () => project.read("pushing.loop.toml").includes("[[gate.actions]]"));
    assert.ok(project.read("pushing.loop.toml").includes(MENDED_CHECK), project.read("pushing.loop.toml"));
  });
});
