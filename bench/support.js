import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** A repository of this name in the scratch folder that bench/run gives. */
export function repository(name, files) {
  const root = join(process.env.BENCH_DIR, name);
  for (const [path, text] of files) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  execFileSync("git", ["init", "-q", root]);
  return root;
}

export async function milliseconds(action) {
  const started = performance.now();
  await action();
  return performance.now() - started;
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export const CAP = "max_iterations = 12";

/** A spec as people write one, with `extra` more checks. */
export const spec = (extra) => `#:schema ./schema.json
name = "imports"

[agent]
preset = "claude"
model = "sonnet"

[goal]
objective = "Make the importer accept quoted fields."
done_when = "Every test passes."

[backstop]
${CAP}
max_time = "90m"
max_cost_usd = 20.0

[state]
context_tokens = 6000

[[evaluation.checks]]
name = "tests"
run = "cargo test --workspace"

${times(extra, (n) => `[[evaluation.checks]]\nname = "suite ${n}"\nrun = "cargo test -p suite_${n}"\ntimeout = "5m"\n\n`).join("")}[guardrail]
writable = ["src/**"]
max_changed_lines = 300

[[guardrail.checks]]
name = "lint"
run = "cargo clippy -- -D warnings"

[channels]
instructions = "Mend one failure at a time."

[[gate.actions]]
name = "push"
run = "git push origin HEAD"

[budget]
iterations = 8
tokens_per_iteration = 60_000

[failure]
drift = "revert"
`;
