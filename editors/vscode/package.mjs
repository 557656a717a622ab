// Builds loopspec.vsix for this platform, with the release binary inside.
import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { basename } from "node:path";

import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

process.chdir(import.meta.dirname);
const output = execFileSync("cargo", ["build", "--release", "--locked", "--message-format=json-render-diagnostics"], {
  cwd: "../..",
  encoding: "utf8",
  stdio: ["ignore", "pipe", "inherit"],
  maxBuffer: Infinity,
});
const artifacts = output
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const { executable } = artifacts.find((artifact) => artifact.executable);
cpSync(executable, `bin/${basename(executable)}`);
cpSync("../../LICENSE", "LICENSE");
for (const grammar of ["toml", "loopspec"]) {
  cpSync(`../../grammars/${grammar}.tmLanguage.json`, `grammars/${grammar}.tmLanguage.json`);
}
await build({
  entryPoints: ["src/extension.ts"],
  outfile: "dist/extension.js",
  bundle: true,
  minify: true,
  platform: "node",
  external: ["vscode"],
});
await createVSIX({
  packagePath: "loopspec.vsix",
  target: `${process.platform}-${process.arch}`,
  dependencies: false,
  allowMissingRepository: true,
});
