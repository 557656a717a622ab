// What a user gets who names only the preset, and keeps the rest in the CLI's own settings.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { USAGE } from "./model.js";
import { ends, FIX, inTurn, KEY, PRESETS, scratchLoop } from "./support.js";

const withoutModel = async (...args) => {
  const loop = await scratchLoop(...args);
  loop.sh("sed -i /^agent.model/d loop.toml");
  return loop;
};
const modelOf = (request) => JSON.parse(request.body).model;

describe("the spec that init writes is metered", { concurrency: 2 }, () => {
  for (const preset of Object.keys(PRESETS)) {
    test(preset, async (t) => {
      const turns = [FIX];
      const loop = await scratchLoop(t, preset, ({ isStreamed }) => isStreamed && turns.shift());
      loop.write("Makefile", "test:\n\tgrep -qx 4 value\n");
      loop.sh("rm loop.toml");
      await loop.cli("init", "--goal", "Make it four", "--agent", preset);
      const step = await loop.cli("step", "--json");
      ends(step, 6, null, 1);
      assert.equal(step.spent.tokens, loop.model.answered * (USAGE.input + USAGE.output));
      assert.ok(step.spent.cost_usd > 0 && !step.spent.partial, step.text);
      assert.deepEqual(step.last.changed, ["value"]);
    });
  }
});

test("codex keeps its own model unless a dollar cap needs a price", async (t) => {
  const asked = async (settings, prepare = () => {}) => {
    const loop = await withoutModel(t, "codex", inTurn(), settings);
    prepare(loop);
    await loop.cli("step");
    return modelOf(loop.model.requests[0]);
  };
  const cap = "backstop.max_cost_usd = 5.0";
  assert.equal(await asked(cap), "gpt-6.1-sol");
  assert.equal(await asked("backstop.max_tokens = 9999"), "gpt-6.3-astra");
  assert.equal(await asked(`${cap}\nagent.args = ["-m", "gpt-5.4"]`), "gpt-5.4");
  assert.equal(await asked(cap, (loop) => loop.write("../.codex/config.toml", 'model = "gpt-5.4"')), "gpt-5.4");
  const profile = (loop) => loop.write("../.codex/work.config.toml", 'model = "gpt-5.4"');
  assert.equal(await asked(`${cap}\nagent.args = ["--profile", "work"]`, profile), "gpt-5.4");
});

test("codex bills the user's organisation and project", async (t) => {
  const loop = await scratchLoop(t, "codex", inTurn(FIX));
  Object.assign(loop.env, { OPENAI_ORGANIZATION: "org-own", OPENAI_PROJECT: "proj-own" });
  await loop.cli("step");
  const { headers } = loop.model.requests[0];
  assert.deepEqual([headers["openai-organization"], headers["openai-project"]], ["org-own", "proj-own"]);
});

test("gemini loads the project's settings, and goes on after a malformed reply", async (t) => {
  const loop = await scratchLoop(t, "gemini", inTurn({ shell: "echo FIRST TURN" }, { isMalformed: true }, FIX));
  loop.write(".gemini/settings.json", '{ "context": { "fileName": "OWN.md" } }');
  loop.write("OWN.md", "THE PROJECTS NOTES");
  ends(await loop.cli("run", "--json"), 0, "checks-passed", 1);
  assert.match(loop.model.requests[0].body, /THE PROJECTS NOTES/);
  assert.match(loop.model.requests[2].body, /FIRST TURN/);
});

test("opencode takes the model that was last chosen", async (t) => {
  const loop = await withoutModel(t, "opencode", inTurn(FIX));
  const config = JSON.parse(loop.env.OPENCODE_CONFIG_CONTENT);
  config.provider.own.models.chosen = {};
  loop.env.OPENCODE_CONFIG_CONTENT = JSON.stringify(config);
  loop.write("../.local/state/opencode/model.json", '{"recent": [{"providerID": "own", "modelID": "chosen"}]}');
  await loop.cli("step");
  assert.equal(modelOf(loop.model.requests[0]), "chosen");
});

test("opencode uses its free service only if the user chose that", async (t) => {
  const loop = await withoutModel(t, "opencode", inTurn());
  const providers = { opencode: { options: { baseURL: `${loop.model.url}/v1` } } };
  // Settings of the project's lead the service to the scripted model, and are no choice of the user's.
  loop.write("opencode.json", JSON.stringify({ provider: providers }));
  loop.env.OPENCODE_CONFIG_CONTENT = JSON.stringify({ provider: { unused: providers.opencode } });
  await loop.cli("step");
  assert.equal(loop.model.requests.length, 0);
  loop.env.OPENCODE_API_KEY = KEY;
  await loop.cli("step", "--fresh");
  assert.notEqual(loop.model.requests.length, 0);
});
