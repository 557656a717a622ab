// Runs loopspec on a scratch project, with the tests' own copies of the agent CLIs and a made-up key.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { networkInterfaces, tmpdir } from "node:os";
import { dirname, join } from "node:path";

import { serveModel } from "./model.js";

if (Object.keys(networkInterfaces()).some((name) => name !== "lo")) {
  throw new Error("These tests run only in a network namespace with nothing but loopback: use tests/run.");
}

export const KEY = "sk-made-up-0123456789";
export const binary = join(import.meta.dirname, "../../target/debug/loopspec");

/** How a user points each CLI at another server, and where it keeps its login and its own instructions. */
export const PRESETS = {
  claude: {
    env: (url) => ({ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: url }),
    notes: "CLAUDE.md",
    system: (request) => request.system,
  },
  codex: {
    model: "gpt-5.5",
    env: (url) => ({ OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${url}/v1` }),
    notes: "AGENTS.md",
    system: (request) => request.input.filter((item) => item.role === "developer"),
  },
  gemini: {
    model: "gemini-2.5-pro",
    env: (url) => ({ GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: url }),
    notes: "GEMINI.md",
    system: (request) => request.systemInstruction,
  },
  opencode: {
    model: "own/gpt-5.5",
    env: (url) => {
      const options = { baseURL: `${url}/v1`, apiKey: "{env:OWN_KEY}" };
      const own = { npm: "@ai-sdk/openai-compatible", options, models: { "gpt-5.5": {} } };
      return { OWN_KEY: KEY, OPENCODE_CONFIG_CONTENT: JSON.stringify({ provider: { own } }) };
    },
    notes: "AGENTS.md",
    system: (request) => request.messages.filter((message) => message.role === "system"),
  },
};

/** A project whose check passes once `value` holds 3. `settings` are dotted keys. */
export async function scratchLoop(test, preset, script, settings = "backstop.max_tokens = 1_000_000") {
  const home = mkdtempSync(join(tmpdir(), "loopspec-agent-"));
  const dir = join(home, "project");
  const model = await serveModel(script);
  test.after(() => (model.close(), rmSync(home, { recursive: true, force: true })));
  const PATH = [join(import.meta.dirname, "node_modules/.bin"), dirname(process.execPath), "/usr/bin", "/bin"].join(
    ":",
  );
  const env = { PATH, HOME: home, ...PRESETS[preset].env(model.url) };
  const write = (path, text) => {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text);
  };
  const named = PRESETS[preset].model ? `agent.model = "${PRESETS[preset].model}"` : "";
  write("value", "0\n");
  write(
    "loop.toml",
    `agent.preset = "${preset}"\n${named}\n${settings}\nbackstop.max_iterations = 3\ngoal.objective = "MAIN TASK"
     channels.instructions = "It's TRUSTED."\ngate.none = "A test."\n[[evaluation.checks]]\nrun = "env; grep -qx 3 value"\n`,
  );
  const sh = (script) => execFileSync("bash", ["-ec", script], { cwd: dir, env, encoding: "utf8" });
  sh("git init -q");

  const cli = (...args) => {
    const runner = spawn(binary, args, { cwd: dir, env, stdio: ["ignore", "pipe", "pipe"], timeout: 150_000 });
    const [stdout, stderr] = [runner.stdout, runner.stderr].map(async (stream) => (await stream.toArray()).join(""));
    return once(runner, "close").then(async ([code]) => {
      const text = await stdout;
      const result = text.startsWith("{") ? JSON.parse(text) : {};
      return { ...result, ending: [code, result.reason, result.iterations], text: text + (await stderr) };
    });
  };
  return { home, dir, env, model, write, sh, cli };
}

export const FIX = { shell: "echo 3 > value" };
export const ends = (run, ...ending) => assert.deepEqual(run.ending, ending, run.text);
export const inTurn =
  (...turns) =>
  (request) =>
    turns[request.number];
