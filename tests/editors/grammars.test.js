import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

import { repository, tools } from "./support.js";

const builtIn = join(tools, "editor/share/code-server/lib/vscode/extensions");
const files = {
  "source.toml.loopspec": join(repository, "grammars/toml.tmLanguage.json"),
  "loopspec.injection": join(repository, "grammars/loopspec.tmLanguage.json"),
  "source.shell": join(builtIn, "shellscript/syntaxes/shell-unix-bash.tmLanguage.json"),
  "text.html.markdown": join(builtIn, "markdown-basics/syntaxes/markdown.tmLanguage.json"),
};

await oniguruma.loadWASM(readFileSync(join(import.meta.dirname, "node_modules/vscode-oniguruma/release/onig.wasm")));
const grammar = await new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async (scope) => files[scope] && JSON.parse(readFileSync(files[scope], "utf8")),
  getInjections: (scope) => (scope === "source.toml.loopspec" ? ["loopspec.injection"] : []),
}).loadGrammar("source.toml.loopspec");

function scopesOf(text, word) {
  let state = textmate.INITIAL;
  for (const line of text.split("\n")) {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    const at = line.indexOf(word);
    if (at >= 0) return tokens.find((token) => token.endIndex > at).scopes.join(" ");
    state = ruleStack;
  }
}

test("the TextMate grammar marks slots, and embeds bash and Markdown", () => {
  const spec = `[[evaluation.checks]]
run = "cargo test && echo 'unclosed"
timeout = "5m"
[channels]
instructions = """
Be **brief**.
"""
[backstop]
max_iterations = 10
[tool]
run = "elsewhere"`;
  assert.match(scopesOf(spec, "evaluation"), /keyword.control.slot/);
  assert.match(scopesOf(spec, "cargo"), /meta.embedded.line.shell.*entity.name.command.shell/);
  assert.match(scopesOf(spec, "5m"), /loopspec string.quoted.double.toml$/);
  assert.match(scopesOf(spec, "brief"), /markup.bold.markdown/);
  assert.match(scopesOf(spec, "backstop"), /keyword.control.slot/);
  assert.match(scopesOf(spec, "10"), /constant.numeric/);
  assert.doesNotMatch(scopesOf(spec, "elsewhere"), /shell|slot/);
});

test("taplo takes a sound spec by the schema, and refuses a mistyped one", () => {
  const lint = ["lint", "--no-auto-config", "--schema", `file://${repository}/grammars/loopspec.schema.json`, "-"];
  const input = readFileSync(join(import.meta.dirname, "project/fix-tests.loop.toml"), "utf8");
  execFileSync("taplo", lint, { input: `${input}\n[stop]\nwhen = "Signal"\n`, stdio: "pipe" });
  const refusal = spawnSync("taplo", lint, { input: input.replace("max_time", "max_tiem"), encoding: "utf8" });
  assert.notEqual(refusal.status, 0);
  assert.match(refusal.stderr, /max_tiem/);
});
