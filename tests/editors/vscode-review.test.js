import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { describe, test } from "node:test";

import { inVsCode, LENS } from "./code-server.js";
import { reviewProject } from "./review-project.js";
import { until } from "./support.js";

describe("VS Code, from a goal to a reviewed commit, with two loops at work", () => {
  const it = inVsCode({ trusted: true }, reviewProject());
  const git = (...args) => execFileSync("git", args, { cwd: it.project.dir, env: it.project.env, encoding: "utf8" });
  const click = (text) => it.editor.page.locator(LENS, { hasText: text }).first().click();
  const REVIEW = '[aria-label="Loop Review"] .monaco-list-row';
  const PANE = '.pane:has([aria-label="Loop Review"])';
  const act = async (rows, text, action) => {
    const row = it.editor.page.locator(rows, { hasText: text }).first();
    await row.hover();
    await row.getByLabel(action, { exact: true }).click();
  };
  const clear = () => it.editor.command("Notifications: Clear All Notifications");

  test("a loop says that it outlives the editor, and is found again after a reload", async () => {
    const { editor, project } = it;
    await editor.open("slow.loop.toml");
    await click("Run loop");
    await editor.sees(".notification-toast", /goes on if you close the editor/);
    await editor.command("Developer: Reload Window");
    await editor.page.waitForEvent("load");
    await editor.sees(LENS, /Run one iteration|Stop/);
    await editor.open("slow.loop.toml");
    await editor.sees(LENS, /■ Stop\nLog/);
    assert.equal(project.status("slow").runner, "running");
  });

  test("a second loop ends in a review, with the doubt first and then what no check needs", async () => {
    const { editor } = it;
    await editor.open("shop.loop.toml");
    await click("Run loop");
    await editor.sees(LENS, /finished with doubts/);
    await editor.page.locator(".pane-header", { hasText: "my parser" }).click();
    await click("Review");
    await editor.sees(
      REVIEW,
      /Read the doubts[^]*\.envrc[^]*shop.py[^]*line 5.*A check needs[^]*line 13.*No check needs/,
    );
    await editor.page.locator(REVIEW, { hasText: "line 13" }).click();
    await editor.sees(".review-widget", /No check needs this/);
    await editor.command("View: Close Other Editors in Group");
    await editor.page.locator(".part.panel .codicon-panel-close").click();
    await clear();
    await editor.screenshot("vscode-review");
    await editor.command("Preferences: Toggle between Light/Dark Themes");
    await editor.counts(".monaco-workbench.vs", 1);
    await editor.screenshot("vscode-review-light");
  });

  test("a hunk is marked as read, taken, and dropped", async () => {
    const { editor, project } = it;
    await editor.page.locator(REVIEW, { hasText: "line 13" }).getByRole("checkbox").click();
    await editor.sees(PANE, /1 of 3 hunks read/);
    await act(REVIEW, "line 13", "Take This Hunk");
    await editor.sees(REVIEW, /taken/);
    assert.match(project.read("shop.py"), /max\(prices[^]*:,\.2f/);
    await act(REVIEW, "line 1 ", "Drop This Hunk");
    await editor.sees(PANE, /done: checks pass, verified · 1 of 2 hunks read[^]*No check needs/);
  });

  test("dropping the fix turns the check red, and the failure is in the Testing view", async () => {
    const { editor } = it;
    await act(REVIEW, "line 5", "Drop This Hunk");
    await editor.sees(PANE, /not done: 1 failing/);
    await editor.command("Testing: Focus on Test Explorer View");
    await editor.sees(".test-explorer .monaco-list-row", /shop/);
    await editor.page.locator(".test-explorer input, .testing-filter-wrapper .monaco-editor").first().click();
    await editor.page.keyboard.type("test_total");
    await editor.sees(".test-explorer .monaco-list-row", /test_total/);
    await editor.screenshot("vscode-testing");
    await editor.command("Focus on Loop Review View");
  });

  test("a comment reaches the next prompt with its file and line", async () => {
    const { editor } = it;
    await clear();
    await editor.page.locator(REVIEW, { hasText: "line 13" }).click();
    await editor.page.locator(".monaco-diff-editor .modified .view-line", { hasText: "len(prices)" }).click();
    await editor.command("Add Comment on Current Selection");
    await editor.counts(".review-widget .monaco-editor.focused", 1);
    await editor.page.keyboard.type("Explain this.");
    await editor.page
      .locator(".review-widget .monaco-button", { hasText: "Send to the Agent" })
      .locator("visible=true")
      .first()
      .click();
    await editor.sees(".notification-toast", /Noted/);
    await editor.command("Loop: Run Loop");
    await editor.sees(REVIEW, /heard.txt/);
    assert.match(git("show", "loop/shop/1:heard.txt"), /About line 9 of `shop.py`: Explain this\./);
  });

  test("the result is approved and committed from the review", async () => {
    const { editor } = it;
    await editor.sees(REVIEW, /Read the doubts/);
    await act(REVIEW, "Read the doubts", "Approve");
    await editor.sees(PANE, /accepted by you/);
    await editor.page.locator(PANE).getByLabel("Commit the Result to a New Branch").click();
    await until("the branch", () => git("branch", "--list", "shop-1"));
    assert.match(git("show", "shop-1:shop.py"), /sum\(prices\)/);
  });

  test("the first loop is watched and told from its log", async () => {
    const { editor } = it;
    await clear();
    await editor.open("slow.loop.toml");
    await click("Log");
    await editor.sees(".view-line", /\| reading the notes/);
    await editor.page.locator(".editor-actions").getByLabel("Tell the Agent").click();
    await editor.page.locator(".quick-input-box input").fill("Finish now");
    await editor.page.keyboard.press("Enter");
    await editor.sees(".view-line", /note from you: Finish now/);
    await editor.sees(LENS, /done: checks pass, verified/);
    await editor.screenshot("vscode-log");
  });

  test("an iteration is rewound from the Loops view", async () => {
    const { editor } = it;
    await editor.page.locator('.pane-header[aria-label^="Loop Review"]').click();
    await editor.command("Focus on Loops View");
    await act('[aria-label="Loops"] .monaco-list-row', /#1 .*Sum the prices/, "Rewind to This Iteration");
    await until("the rewind", () => !git("ls-tree", "--name-only", "loop/shop/1").includes("heard.txt"));
    await editor.screenshot("vscode-loops");
  });

  test("a failing test becomes a loop, and the walkthrough opens", async () => {
    const { editor, project } = it;
    await editor.open("test_shop.py");
    await editor.goTo(7, 1);
    await editor.command("Loop: Fix This in a Loop");
    await editor.sees(".quick-input-title", /Wrote loop.toml. Run it now\?/);
    await editor.pick("Read the spec first");
    assert.match(project.read("loop.toml"), /Fix the test at line 7 of test_shop.py/);
    await editor.command("Welcome: Open Walkthrough");
    await editor.pick("Your first loop");
    await editor.sees(".getting-started-step", /Say what you want/);
    await editor.screenshot("vscode-walkthrough");
  });
});
