import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";

import { scratchProject } from "./support.js";
import { openNeovim } from "./terminal.js";

describe("Neovim, with the repository as a plugin and no setup call", () => {
  const project = scratchProject();
  let nvim;

  before(async () => {
    nvim = openNeovim(project, "fix-tests.loop.toml", [
      "vim.lsp.config('taplo', { cmd = { 'taplo', 'lsp', 'stdio' }, filetypes = { 'toml' }, root_markers = { '.git' } })",
      "vim.lsp.enable('taplo')",
    ]);
    await nvim.sees(/▶ Run one iteration/);
  });
  after(async () => {
    await nvim.close();
    rmSync(project.home, { recursive: true, force: true, maxRetries: 5 });
  });

  test("completes a slot", async () => {
    nvim.normal("Go\r[bud\x18\x0f");
    await nvim.sees(/^ *\[budget\]/m);
    nvim.type("\x19");
    await nvim.sees(/\[budget\]\n *cadence = "0s"$/m);
  });

  test("flags a bad budget, and its quick fix mends it", async () => {
    nvim.normal("Goiterations = 12");
    nvim.normal("");
    await nvim.sees(/the budget of 12 iterations is not below/);
    nvim.normal("gra");
    await nvim.sees(/1: Change to 8/);
    nvim.type("1\r");
    await nvim.sees(/iterations = 8/);
    await nvim.loses(/is not below/);
  });

  test("explains a slot on hover", async () => {
    nvim.normal("7G0lK");
    await nvim.sees(/LSC-3[^]*runs away/);
    nvim.normal("13G");
    await nvim.loses(/LSC-3/);
    assert.equal(existsSync(join(project.dir, ".git/loopspec")), false);
  });

  test("runs one iteration from the code action, and draws the failure inline", async () => {
    nvim.normal("gra");
    await nvim.sees(/1: Run one iteration/);
    nvim.type("1\r");
    await nvim.sees(
      /Run loop \| green · safe · at most 10 iterations \| #1 not done: 1 failing \(was 2\) \| Review \| Apply/,
    );
    await nvim.sees(/\[\[evaluation.checks\]\] ✗ 1 of 3 failed[^]*trailing_comma: .*one item/);
    await nvim.sees(/max_iterations = 10 · 1 used/);
    await nvim.sees(/iteration 1 edited fix-tests.loop.toml, which is locked/);
    nvim.screenshot("neovim");
  });

  test("shows the result in a float, the quickfix list and a diff", async () => {
    nvim.ex("Loop");
    await nvim.sees(/│.*Checks/);
    nvim.ex("Loop failures");
    await nvim.sees(/tests\/parse.rs\|15 error\| trailing_comma/);
    nvim.ex("cclose | Loop diff");
    await nvim.sees(/^ *\+.*map\(str::trim\)/m);
    nvim.ex("close");
  });

  test("passes with :Loop step, and applies the fix beside the uncommitted edit", async () => {
    nvim.normal("gg:Loop ste\t\r");
    await nvim.sees(/#2 done[^]*✓ 3 passed/);
    nvim.ex("Loop apply");
    await nvim.sees(/Applied .*src\/lib.rs/);
    assert.match(project.read("src/lib.rs"), /split_terminator[^]*not committed/);
  });

  test("shows progress, and stops", async () => {
    nvim.ex("5s/Make/Make slowly/ | Loop step");
    await nvim.sees(/loopspec: iteration 1: agent: thinking/);
    nvim.ex("Loop stop");
    await nvim.sees(/#1 interrupted/);
  });

  test("leaves formatting to taplo, and shows the verdict", async () => {
    nvim.ex("9s/ =/    =/");
    await nvim.sees(/max_time {4}=/);
    nvim.ex("lua vim.lsp.buf.format({ async = true })");
    await nvim.sees(/max_time = "1h"/);
    nvim.ex("Loop assess");
    await nvim.sees(/Task fit: green/);
    nvim.ex("close");
  });

  test("shows what waits, sends it back with a note, and approves it", async () => {
    execFileSync("git", ["checkout", "-q", "src"], { cwd: project.dir, env: project.env });
    nvim.ex(`5s/slowly // | %s/^none.*/actions = [{ name = "ship", run = "touch $HOME\\/shipped" }]/ | Loop fresh`);
    await nvim.sees(/#1 not done/);
    nvim.ex("Loop run");
    await nvim.sees(/#2 waiting for you: approve the gated actions \| Review \| Diff \| Approve \| Reject/);
    nvim.normal("G");
    await nvim.sees(/`ship` would run/);
    nvim.screenshot("neovim-waiting");
    nvim.ex("Loop reject Look again.");
    await nvim.sees(/answered/);
    nvim.ex("Loop step");
    await nvim.sees(/#3 waiting for you/);
    nvim.ex("Loop approve");
    await nvim.sees(/#3 done/);
    assert.equal(existsSync(join(project.home, "shipped")), true);
  });

  test("writes a spec for the project", async () => {
    nvim.ex("split");
    nvim.ex("Loop init Parse numbers.");
    await nvim.sees(/objective = "Parse numbers."/);
    nvim.ex("close");
  });

  test("has help and a health check, and leaves other TOML files alone", async () => {
    nvim.ex("help :Loop");
    await nvim.sees(/:Loop step +Run one iteration/);
    nvim.ex("close | checkhealth loopspec");
    await nvim.sees(/OK sandbox: bubblewrap starts/);
    nvim.ex("tabnew Cargo.toml | lua print('clients: ' .. #vim.lsp.get_clients({ bufnr = 0, name = 'loopspec' }))");
    await nvim.sees(/clients: 0/);
  });
});
