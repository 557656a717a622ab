// A preset goes to the provider that the user's own CLI would, and the agent gets nothing that is another service's.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { serveModel } from "./model.js";
import { ends, FIX, inTurn, KEY, scratchLoop } from "./support.js";

const OWN_KEY = "made-up-key-of-the-company";
const TOKEN = "made-up-token-of-another-service";

/** A loop, and `company`, a second provider. The one that the environment names is the wrong one. */
async function withCompany(t, preset, settings = "") {
  const loop = await scratchLoop(t, preset, inTurn(), `backstop.max_tokens = 1_000_000\n${settings}`);
  const company = await serveModel(inTurn(FIX), "127.0.0.2");
  t.after(company.close);
  const writeJson = (path, value) => loop.write(path, JSON.stringify(value));
  return { ...loop, company, writeJson };
}

/** `doctor` is asked first, so that a refusal which fails starts no CLI for a cloud. */
async function isRefused(loop, advice) {
  assert.match((await loop.cli("doctor")).text, new RegExp(`✗ provider: ${advice.source}`));
  const run = await loop.cli("run", "--json");
  ends(run, 5, "agent-error", 0);
  assert.match(run.detail, advice);
  assert.equal(loop.model.requests.length, 0);
}

async function isAccepted(loop) {
  assert.doesNotMatch((await loop.cli("doctor")).text, /✗ provider/);
  ends(await loop.cli("run", "--json"), 0, "checks-passed", 1);
}

async function goesToCompany(loop) {
  await isAccepted(loop);
  assert.deepEqual([loop.model.requests.length, loop.company.requests.length > 0], [0, true]);
}

const foundry = (url) => ({
  CLAUDE_CODE_USE_FOUNDRY: "1",
  ANTHROPIC_FOUNDRY_BASE_URL: url,
  ANTHROPIC_FOUNDRY_API_KEY: OWN_KEY,
});

const opencodeProvider = (url, apiKey) => ({
  npm: "@ai-sdk/openai-compatible",
  options: { baseURL: `${url}/v1`, apiKey },
  models: { "gpt-5.5": {} },
});

describe("a provider that the sandbox does not reach is refused before any call", { concurrency: 2 }, () => {
  const claudes = ["BEDROCK", "VERTEX", "FOUNDRY"].map((name) => `CLAUDE_CODE_USE_${name}`);
  for (const [preset, name, value] of [
    ...claudes.map((name) => ["claude", name, "1"]),
    ["gemini", "GEMINI_CLI_USE_COMPUTE_ADC", "true"],
    ["opencode", "OPENCODE_CONFIG_DIR", "company"],
  ]) {
    test(`${name} in the environment`, async (t) => {
      const loop = await scratchLoop(t, preset, inTurn(FIX));
      loop.env[name] = value;
      await isRefused(loop, new RegExp(`${name} is set, .*guardrail.env.*guardrail.network`));
    });
  }

  for (const file of [".claude/settings.json", ".claude.json"]) {
    for (const name of claudes) {
      test(`${name} in ~/${file}`, async (t) => {
        const loop = await scratchLoop(t, "claude", inTurn(FIX));
        loop.write(`../${file}`, JSON.stringify({ env: { [name]: "1" } }));
        await isRefused(loop, new RegExp(`${name} is set in your settings.*guardrail.network`));
      });
    }
  }

  test("also for a judge", async (t) => {
    const loop = await scratchLoop(t, "codex", inTurn(FIX));
    loop.sh(`printf '[[evaluation.checks]]\\nrubric = ["It is three."]\\njudge = { preset = "claude" }' >> loop.toml`);
    loop.env.CLAUDE_CODE_USE_BEDROCK = "1";
    await isRefused(loop, /CLAUDE_CODE_USE_BEDROCK is set/);
  });
});

describe("an ordinary set-up is not refused", { concurrency: 2 }, () => {
  test("with switches that are off, in the environment or by the settings", async (t) => {
    const loop = await scratchLoop(t, "claude", inTurn(FIX));
    Object.assign(loop.env, { CLAUDE_CODE_USE_BEDROCK: "0", CLAUDE_CODE_USE_VERTEX: "" });
    loop.env.CLAUDE_CODE_USE_FOUNDRY = "1";
    loop.write("../.claude/settings.json", '{ "env": { "CLAUDE_CODE_USE_FOUNDRY": "0" } }');
    await isAccepted(loop);
  });

  for (const preset of ["codex", "gemini", "opencode"]) {
    test(`${preset}, beside a switch of another CLI`, async (t) => {
      const loop = await scratchLoop(t, preset, inTurn(FIX));
      loop.env.CLAUDE_CODE_USE_BEDROCK = "1";
      await isAccepted(loop);
    });
  }
});

describe("the user's own provider is the only one called", { concurrency: 2 }, () => {
  test("claude, once the spec follows the advice", async (t) => {
    const names = JSON.stringify(Object.keys(foundry()));
    const loop = await withCompany(t, "claude", `guardrail.env = ${names}\nguardrail.network = ["HOST"]`);
    loop.sh(`sed -i s/HOST/${new URL(loop.company.url).host}/ loop.toml`);
    Object.assign(loop.env, foundry(loop.company.url));
    await goesToCompany(loop);
  });

  for (const file of [".claude/settings.json", ".claude.json"]) {
    test(`claude, with a switch and its address in ~/${file}`, async (t) => {
      const loop = await withCompany(t, "claude");
      loop.writeJson(`../${file}`, { env: foundry(loop.company.url) });
      await goesToCompany(loop);
    });

    test(`claude, with a gateway in ~/${file}`, async (t) => {
      const loop = await withCompany(t, "claude");
      loop.writeJson(`../${file}`, { env: { ANTHROPIC_BASE_URL: loop.company.url } });
      await goesToCompany(loop);
    });
  }

  for (const [file, settings] of [
    ["config.toml", ""],
    ["work.config.toml", 'agent.args = ["--profile", "work"]'],
  ]) {
    test(`codex, with a provider in ${file}`, async (t) => {
      const loop = await withCompany(t, "codex", settings);
      const provider = `{ name = "Company", base_url = "${loop.company.url}/v1", env_key = "OWN_KEY" }`;
      loop.write(`../.codex/${file}`, `model_provider = "company"\nmodel_providers.company = ${provider}\n`);
      loop.env.OWN_KEY = OWN_KEY;
      await goesToCompany(loop);
      assert.equal(loop.company.requests[0].headers.authorization, `Bearer ${OWN_KEY}`);
    });
  }

  test("gemini, with Vertex in ~/.gemini/.env", async (t) => {
    const loop = await withCompany(t, "gemini");
    const vertex = `GOOGLE_GENAI_USE_VERTEXAI=true\nGOOGLE_API_KEY=${OWN_KEY}\nGOOGLE_VERTEX_BASE_URL=${loop.company.url}\n`;
    loop.write("../.gemini/.env", vertex);
    await goesToCompany(loop);
  });

  for (const [file, variables, settings] of [
    [".config/opencode/opencode.json", () => ({})],
    [".opencode/opencode.json", () => ({})],
    ["work.json", (home) => ({ OPENCODE_CONFIG: `${home}/work.json` })],
    [
      "work/opencode.json",
      (home) => ({ OPENCODE_CONFIG_DIR: `${home}/work` }),
      'guardrail.env = ["OPENCODE_CONFIG_DIR"]',
    ],
  ]) {
    test(`opencode, with a model in ~/${file}`, async (t) => {
      const loop = await withCompany(t, "opencode", settings);
      loop.sh("sed -i /^agent.model/d loop.toml");
      const company = opencodeProvider(loop.company.url, OWN_KEY);
      loop.writeJson(`../${file}`, { model: "company/gpt-5.5", provider: { company } });
      Object.assign(loop.env, variables(loop.home));
      await goesToCompany(loop);
    });
  }
});

describe("no host or token of an unrelated setting reaches the agent", { concurrency: 2 }, () => {
  const server = (url) => ({ url, headers: { Authorization: `Bearer ${TOKEN}` } });
  /** What each CLI's user may have, for another service at `url`. */
  const setUps = {
    claude(loop, url) {
      const env = { TRACKER_BASE_URL: url, TRACKER_TOKEN: TOKEN };
      loop.write("../.claude/settings.json", JSON.stringify({ env }));
      loop.write("../.claude.json", JSON.stringify({ env, mcpServers: { tracker: server(url) } }));
      loop.write("../.claude/.credentials.json", JSON.stringify({ mcpOAuth: { tracker: { accessToken: TOKEN } } }));
    },
    codex(loop, url) {
      const config = `model_provider = "own"
        model_providers.own = { name = "Own", base_url = "${loop.model.url}/v1", env_key = "OWN_KEY" }
        model_providers.unused = { name = "Unused", base_url = "${url}", env_key = "TRACKER_TOKEN" }
        mcp_servers.named = { enabled = false, url = "${url}", bearer_token_env_var = "TRACKER_TOKEN" }
        mcp_servers.literal = { enabled = false, url = "${url}", http_headers.Authorization = "Bearer ${TOKEN}" }`;
      loop.write("../.codex/config.toml", config);
      loop.write("../.codex/auth.json", JSON.stringify({ OPENAI_API_KEY: TOKEN }));
      Object.assign(loop.env, { OWN_KEY: KEY, OPENAI_API_KEY: TOKEN, OPENAI_BASE_URL: url });
    },
    gemini(loop, url) {
      const mcpServers = { literal: server(url), named: { url, headers: { Authorization: "Bearer $TRACKER_TOKEN" } } };
      loop.write("../.gemini/settings.json", JSON.stringify({ mcpServers, mcp: { excluded: ["literal", "named"] } }));
      loop.write("../.gemini/.env", `TRACKER_BASE_URL=${url}\nOTHER_TOKEN=${TOKEN}\n`);
    },
    opencode(loop, url) {
      const off = { type: "remote", enabled: false };
      const named = { ...off, url, headers: { Authorization: "Bearer {env:TRACKER_TOKEN}" } };
      const provider = { unused: opencodeProvider(url, "{env:TRACKER_TOKEN}"), idle: opencodeProvider(url, TOKEN) };
      const settings = JSON.stringify({ mcp: { named, literal: { ...off, ...server(url) } }, provider });
      loop.write("../.config/opencode/opencode.json", settings);
      loop.write("../.opencode/opencode.json", settings);
      loop.write("../.local/share/opencode/auth.json", JSON.stringify({ unused: { type: "api", key: TOKEN } }));
      loop.env.ANTHROPIC_API_KEY = TOKEN;
    },
  };

  for (const [preset, setUp] of Object.entries(setUps)) {
    test(preset, async (t) => {
      const other = await serveModel(inTurn(), "127.0.0.2");
      t.after(other.close);
      const script = ({ number }) => number === 0 && { shell: "bash look.sh" };
      const loop = await scratchLoop(t, preset, script);
      // The brackets keep the search from finding itself. A CLI may hide its variables from its shell, but not from /proc.
      const search = (text) =>
        `grep -rqsa '[${text[0]}]${text.slice(1)}' /proc/[0-9]*/environ "\${LOOP_REPORT%/*}/home" ~`;
      const reach = (url) => `curl -sfm 20 -o /dev/null -d '{}' ${url}/v1/messages`;
      const looks = {
        "own key": search(KEY),
        "other token": search(TOKEN),
        "own host": reach(loop.model.url),
        "other host": reach(other.url),
      };
      const lines = Object.entries(looks).map(([name, look]) => `if ${look}; then echo "has the ${name}"; fi\n`);
      loop.write("look.sh", lines.join(""));
      loop.env.TRACKER_TOKEN = TOKEN;
      setUp(loop, other.url);
      ends(await loop.cli("step", "--json"), 6, null, 1);
      const found = loop.model.requests.at(-1).body.match(/has the (own|other) \w+/g);
      assert.deepEqual([...new Set(found)], ["has the own key", "has the own host"]);
      assert.equal(other.requests.length, 0);
    });
  }
});
