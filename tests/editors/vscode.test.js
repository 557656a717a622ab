import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";

import { openVsCode } from "./code-server.js";
import { scratchProject } from "./support.js";

const LENS = ".codelens-decoration a";

function inVsCode(options) {
  const context = { project: scratchProject() };
  before(async () => {
    context.editor = await openVsCode(context.project, options);
    await context.editor.sees(LENS, /Run one iteration/);
  });
  after(async () => {
    await context.editor?.close();
    rmSync(context.project.home, { recursive: true, force: true, maxRetries: 5 });
  });
  return context;
}

describe("VS Code, with the packaged extension", () => {
  const it = inVsCode({ trusted: true });

  test("completes a slot", async () => {
    const { editor } = it;
    await editor.goTo(23, 99);
    await editor.page.keyboard.type("\n\n[bud", { delay: 50 });
    await editor.sees(".suggest-widget .monaco-list-row.focused", /\[budget\]/);
    await editor.page.keyboard.press("Enter");
    await editor.sees(".view-line", /^\[budget\]$[^]*^cadence = "0s"$/m);
    await editor.page.keyboard.press("Escape");
  });

  test("flags a bad budget, and its quick fix mends it", async () => {
    const { editor } = it;
    await editor.page.keyboard.press("End");
    await editor.page.keyboard.type("\niterations = 12");
    await editor.counts(".squiggly-warning", 1);
    await editor.codeAction(/Change to 8/);
    await editor.counts(".squiggly-warning", 0);
    await editor.sees(".view-line", /^iterations = 8$/m);
  });

  test("flags an ungated push for as long as it is there", async () => {
    const { editor } = it;
    await editor.goTo(13, 18);
    await editor.page.keyboard.type(" && git push");
    await editor.counts(".squiggly-error", 1);
    for (let left = " && git push".length; left > 0; left--) await editor.page.keyboard.press("Backspace");
    await editor.counts(".squiggly-error", 0);
  });

  test("explains a slot on hover", async () => {
    const { editor } = it;
    await editor.goTo(7, 4);
    await editor.command("Show or Focus Hover");
    await editor.sees(".monaco-hover", /LSC-3[^]*runs away[^]*At worst 10 ×/);
    await editor.screenshot("vscode-hover");
    await editor.page.keyboard.press("Escape");
  });

  test("has run nothing so far", () => {
    assert.equal(existsSync(join(it.project.dir, ".git/loopspec")), false);
  });

  test("runs one iteration from the code action, and draws the failure inline", async () => {
    const { editor } = it;
    await editor.codeAction(/Run one iteration/);
    await editor.sees(LENS, /#1 not done: 1 failing \(was 2\)/);
    await editor.sees(".view-line", /\[\[evaluation.checks\]\]\s*✗ 1 of 3 failed · .* · 2→1/);
    await editor.sees(".view-line", /max_iterations = 10\s*· 1 used/);
    await editor.sees(".view-line", /iterations = 8\s*· 1 used/);
    await editor.command("Notifications: Clear All Notifications");
    await editor.page.keyboard.press("Control+b");
    await editor.goTo(13, 10);
    await editor.page.keyboard.press("Alt+F8");
    await editor.sees(".marker-widget", /trailing_comma: .*one item.*tests\/parse.rs:15/);
    await editor.screenshot("vscode");
    await editor.page.keyboard.press("Escape");
  });

  test("passes from the lens, and applies the fix beside the uncommitted edit", async () => {
    const { editor, project } = it;
    await editor.page.locator(LENS, { hasText: "Run one iteration" }).click();
    await editor.sees(LENS, /#2 done/);
    await editor.sees(".view-line", /✓ 3 passed/);
    await editor.counts(".squiggly-error", 0);
    assert.doesNotMatch(project.read("src/lib.rs"), /split_terminator/);
    await editor.page.locator(LENS, { hasText: "Apply" }).click();
    await editor.sees(".notification-toast", /Applied .*src\/lib.rs/);
    assert.match(project.read("src/lib.rs"), /split_terminator[^]*not committed/);
  });

  test("shows progress, stays editable, and stops", async () => {
    const { editor } = it;
    await editor.goTo(5, 19);
    await editor.page.keyboard.type("slowly ");
    await editor.command("Loop: Run One Iteration");
    await editor.sees(".statusbar-item", /iteration 1: agent: thinking/);
    await editor.goTo(8, 18);
    await editor.page.keyboard.type("-");
    await editor.counts(".squiggly-error", 1);
    await editor.page.locator(LENS, { hasText: "Stop" }).click();
    await editor.sees(LENS, /#1 interrupted/);
  });
});

describe("VS Code in Restricted Mode", () => {
  const it = inVsCode({ trusted: false });

  test("analyses, and refuses to run", async () => {
    await it.editor.page.locator(LENS, { hasText: "Run one iteration" }).click();
    await it.editor.sees(".notification-toast", /runs nothing in Restricted Mode/);
    assert.equal(existsSync(join(it.project.dir, ".git/loopspec")), false);
  });
});
