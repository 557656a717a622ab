import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { after, describe, test } from "node:test";

import { reviewProject } from "./review-project.js";
import { until } from "./support.js";
import { openNeovim } from "./terminal.js";

describe("Neovim, from a goal to a reviewed commit, with two loops at work", () => {
  const project = reviewProject();
  const git = (...args) => execFileSync("git", args, { cwd: project.dir, env: project.env, encoding: "utf8" });
  let nvim = openNeovim(project, "slow.loop.toml");
  after(async () => {
    await nvim.close();
    rmSync(project.home, { recursive: true, force: true, maxRetries: 5 });
  });

  test("a loop says that it outlives the editor, and is found again", async () => {
    await nvim.sees(/▶ Run one iteration/);
    nvim.ex("Loop run");
    await until("the notice", () => (nvim.ex("1messages"), /goes on if you close the editor/.test(nvim.screen())));
    nvim.ex("qa!");
    await until("the editor's end", () => !nvim.isOpen());
    assert.equal(project.status("slow").runner, "running");
    nvim = openNeovim(project, "slow.loop.toml");
    await nvim.sees(/■ Stop \| Log/);
  });

  test("a second loop ends in a review, with the doubt first and then what no check needs", async () => {
    nvim.ex("edit shop.loop.toml");
    await nvim.sees(/▶ Run one iteration/);
    nvim.ex("Loop run");
    await nvim.sees(/finished with doubts.*Review/);
    nvim.ex("Loop review");
    await nvim.sees(
      /! \.envrc line 1 .*added.*\n.*✓ shop.py line 5 .*A check needs this.*\n.*! shop.py line 13 .*No check needs this/,
    );
    nvim.type("\t\t");
    await nvim.sees(/:\.2f.*:,\.2f/);
    nvim.screenshot("neovim-review");
  });

  test("a hunk is marked as read, taken beside unsaved typing, and dropped", async () => {
    nvim.type("r");
    await nvim.sees(/1 of 3 hunks read[^]*\[x\] ! shop.py line 13/);
    nvim.ex("tabfirst | split shop.py | call append(0, '# Typed.') | tablast");
    nvim.type("t");
    await nvim.sees(/line 13 .*taken|not verified/);
    nvim.normal("");
    await until("the hunk in the checkout", () => /# Typed[^]*max\(prices[^]*:,\.2f/.test(project.read("shop.py")));
    nvim.normal("ggx");
    await nvim.sees(/done: checks pass, verified · 1 of 2 hunks read[^]*No check needs this/);
  });

  test("dropping the fix turns the check red, and the failure is in the quickfix list", async () => {
    nvim.normal("ggx");
    await nvim.sees(/not done: 1 failing/);
    nvim.ex("Loop failures");
    await nvim.sees(/test_shop.py\|8 error\| test_total/);
    nvim.ex("cclose");
  });

  test("a comment reaches the next prompt with its file and line", async () => {
    nvim.ex("1wincmd w");
    nvim.type("c");
    await nvim.sees(/Tell the agent:/);
    nvim.type("Keep the comma.\r");
    await nvim.sees(/Noted/);
    nvim.ex("Loop run");
    await nvim.sees(/heard.txt line 1/);
    assert.match(git("show", "loop/shop/1:heard.txt"), /About line 13 of `shop.py`: Keep the comma\./);
  });

  test("the result is approved and committed from the review", async () => {
    await nvim.sees(/Read the doubts/);
    nvim.normal("a");
    await nvim.sees(/accepted by you/);
    nvim.normal("C");
    await until("the branch", () => git("branch", "--list", "shop-1"));
    assert.match(git("show", "shop-1:shop.py"), /sum\(prices\)/);
    nvim.normal("q");
  });

  test("the list has each iteration, with its own commands", async () => {
    nvim.ex("set nomore | Loop list");
    await nvim.sees(/Type number/);
    const [, number] = /shop {2}.*\n(?:.*#[2-9].*\n)*(\d+): +. #1 /.exec(nvim.screen()) ?? assert.fail(nvim.screen());
    nvim.type(`${number}\r`);
    await nvim.pick(/rewind/);
    await until("the rewind", () => !git("ls-tree", "--name-only", "loop/shop/1").includes("heard.txt"));
  });

  test("the first loop is watched and told from its log", async () => {
    nvim.ex("only! | edit slow.loop.toml");
    await nvim.sees(/■ Stop/);
    nvim.ex("Loop log");
    await nvim.sees(/Live log[^]*\| reading the notes/);
    nvim.type("tFinish now\r");
    await nvim.sees(/note from you: Finish now/);
    await nvim.sees(/done: checks pass, verified/);
  });

  test("with no spec open, a failing test becomes a loop under a free name", async () => {
    nvim.ex("qa!");
    await until("the editor's end", () => !nvim.isOpen());
    project.write("loop.toml", "");
    nvim = openNeovim(project, "test_shop.py");
    await nvim.sees(/test_total/);
    nvim.ex("call cursor(7, 1) | Loop fix");
    await nvim.pick(/Read the spec first/);
    assert.match(project.read("fix-the-test-at.loop.toml"), /Fix the test at line 7 of test_shop.py/);
    await nvim.sees(/about 600k tokens · \$/);
  });
});
