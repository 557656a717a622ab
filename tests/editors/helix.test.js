import { cpSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, before, describe, test } from "node:test";

import { binary, repository, scratchProject, tools } from "./support.js";
import { openTerminal } from "./terminal.js";

describe("Helix, with the configuration as it is shipped", () => {
  const project = scratchProject();
  let helix;

  before(async () => {
    const config = join(project.home, ".config/helix");
    cpSync(join(repository, "editors/helix/languages.toml"), join(config, "languages.toml"));
    cpSync(join(repository, "editors/helix/queries"), join(config, "runtime/queries"), { recursive: true });
    project.env.PATH = `${dirname(binary)}:${project.env.PATH}`;
    project.env.HELIX_RUNTIME = join(tools, "extras/libexec/helix/runtime");
    project.write(
      "fix-tests.loop.toml",
      project.read("fix-tests.loop.toml").replace('"cargo test"', '"cargo test || true"'),
    );
    helix = openTerminal(project, ["hx", "fix-tests.loop.toml:13:21"]);
  });
  after(async () => {
    await helix.close();
    rmSync(project.home, { recursive: true, force: true, maxRetries: 5 });
  });

  test("shows a finding, and its quick fix mends it", async () => {
    await helix.sees(/this check passes even if/);
    helix.type(" a");
    await helix.sees(/Let the failure through/);
    helix.press("Enter");
    await helix.sees(/run = "cargo test"/);
  });

  test("runs one iteration, and shows its failure", async () => {
    helix.type(":lsp-workspace-command loopspec.step\r");
    await helix.sees(/#1 not done: 1 failing \(was 2\)/);
    helix.type("13Gglhh");
    await helix.sees(/trailing_comma/);
  });
});
