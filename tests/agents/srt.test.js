// The real CLIs in the sandbox of macOS, driven by the same settings on Linux.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { serveModel, USAGE } from "./model.js";
import { ends, FIX, inTurn, PRESETS, scratchLoop } from "./support.js";

for (const [preset, facts] of Object.entries(PRESETS)) {
  test(`${preset} works under srt`, async (t) => {
    const loop = await scratchLoop(t, preset, inTurn());
    // This address is reached through srt's proxy, as a hosted model is.
    const model = await serveModel(inTurn(FIX), "127.0.0.2");
    t.after(model.close);
    const PATH = `${loop.env.PATH}:${join(import.meta.dirname, "../toolchains/node_modules/.bin")}`;
    Object.assign(loop.env, facts.env(model.url), { PATH, LOOPSPEC_SANDBOX: "srt" });
    const step = await loop.cli("step", "--json");
    ends(step, 0, "checks-passed", 1);
    assert.equal(step.spent.tokens, 2 * (USAGE.input + USAGE.output));
  });
}
