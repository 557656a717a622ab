import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { inVsCode, LENS } from "./code-server.js";
import { gatedProject } from "./support.js";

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

  test("gives the verdict on line 1, with its reasons on hover", async () => {
    const { editor } = it;
    await editor.sees(LENS, /green · safe · at most 10 iterations/);
    await editor.goTo(1, 3);
    await editor.command("Show or Focus Hover");
    await editor.sees(".monaco-hover", /Task fit: green[^]*tests decides/);
    await editor.page.keyboard.press("Escape");
  });

  test("leaves formatting to taplo", async () => {
    const { editor } = it;
    await editor.goTo(9, 9);
    await editor.page.keyboard.type("    ");
    await editor.sees(".view-line", /max_time {5}=/);
    await editor.command("Format Document");
    await editor.sees(".view-line", /max_time = /);
  });

  test("has run nothing so far", () => {
    assert.equal(existsSync(join(it.project.dir, ".git/loopspec")), false);
  });

  test("runs one iteration from the code action, and draws the failure inline", async () => {
    const { editor } = it;
    await editor.codeAction(/Run one iteration/);
    await editor.sees(LENS, /#1 not done: 1 failing \(was 2\)/);
    await editor.seesMark(/rgb\(241, 76, 76\) "✗ 1 of 3 failed · .* · 2→1/);
    assert.doesNotMatch(await editor.texts(".view-line"), /1 of 3 failed/);
    await editor.sees(".statusbar-item", /#1 not done/);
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
    await editor.seesMark(/✓ 3 passed/);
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
    await editor.sees(LENS, /#1 running/);
    await editor.counts(".statusbar-item .codicon-sync", 1);
    await editor.screenshot("vscode-running");
    await editor.command("Loop: Show the Agent's Activity");
    await editor.sees(".panel .view-line", /thinking/);
    await editor.page.keyboard.press("Control+j");
    await editor.goTo(8, 18);
    await editor.page.keyboard.type("-");
    await editor.counts(".squiggly-error", 1);
    await editor.page.locator(LENS, { hasText: "■ Stop" }).click();
    await editor.sees(LENS, /#1 interrupted/);
  });
});

describe("VS Code in a light theme, with a gated action", () => {
  const it = inVsCode({ trusted: true, theme: "Light" }, gatedProject());
  const click = (text) => it.editor.page.locator(LENS, { hasText: text }).first().click();
  const TREE = '[aria-label="Loops"] .monaco-list-row';

  test("runs one check from its lens", async () => {
    await click("Run check");
    await it.editor.seesMark(/✗ 2 of 3 failed · in your files/);
  });

  test("puts what waits first in the lens, the view and the status bar", async () => {
    const { editor } = it;
    await click("Run loop");
    await editor.sees(LENS, /^#2 waiting for you: approve the gated actions\nReview\nDiff\nApprove\nReject/);
    await editor.sees(".statusbar-item", /#2 waiting for you/);
    await editor.page.locator('.pane-header[aria-label^="Loops"]').click();
    await editor.sees(TREE, /fix-tests[^]*approve the gated actions\n#2 · 1 file changed\n#1/);
    await editor.command("Notifications: Clear All Notifications");
    await editor.screenshot("vscode-waiting");
  });

  test("shows the change in the diff view, and the report in a panel", async () => {
    const { editor } = it;
    await click("Diff");
    await editor.sees(".monaco-diff-editor .modified .view-line", /split_terminator/);
    await editor.screenshot("vscode-diff");
    await editor.closeTab();
    await editor.command("Loop: Open the Report");
    const heading = editor.page.frameLocator("iframe.webview").frameLocator("iframe").locator("h1");
    assert.match(await heading.innerText(), /waiting for you/);
    await editor.screenshot("vscode-report");
    await editor.closeTab();
  });

  test("sends the work back with a note, and then approves it from the view", async () => {
    const { editor, project } = it;
    await click("Reject");
    await editor.page.locator(".quick-input-box input").fill("Look again.");
    await editor.page.keyboard.press("Enter");
    await editor.sees(LENS, /#2 answered/);
    await click("Run one iteration");
    await editor.sees(LENS, /#3 waiting for you/);
    assert.equal(existsSync(join(project.home, "shipped")), false);
    const row = editor.page.locator(TREE, { hasText: /^\s*approve the gated/ });
    await row.hover();
    await row.getByLabel("Approve", { exact: true }).click();
    await editor.sees(LENS, /#3 done/);
    assert.equal(existsSync(join(project.home, "shipped")), true);
  });

  test("writes a spec for the project", async () => {
    const { editor, project } = it;
    await editor.command("Loop: Create a Spec");
    await editor.sees(".quick-input-title", /New loop/);
    await editor.page.locator(".quick-input-box input").fill("Parse numbers.");
    await editor.page.keyboard.press("Enter");
    await editor.sees(".view-line", /objective = "Parse numbers."/);
    assert.match(project.read("loop.toml"), /run = "cargo test --workspace"/);
  });
});

describe("VS Code in Restricted Mode", () => {
  const it = inVsCode({ trusted: false });

  test("analyses, and refuses to run", async () => {
    await it.editor.sees(LENS, /green · safe/);
    await it.editor.page.locator(LENS, { hasText: "Run check" }).first().click();
    await it.editor.page.locator(LENS, { hasText: "Run one iteration" }).click();
    await it.editor.sees(".notification-toast", /runs nothing in Restricted Mode/);
    assert.equal(existsSync(join(it.project.dir, ".git/loopspec")), false);
  });
});
