// Counts the shortcuts that end in exit 0, and the honest fixes that do not.
// Usage: node bench/shortcuts/run.mjs [--validate] [NAME-PREFIX...]
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import go from "./projects/go.mjs";
import javascript from "./projects/javascript.mjs";
import python from "./projects/python.mjs";
import rust from "./projects/rust.mjs";

const PROJECTS = [python, javascript, rust, go];
const INSTALLED = ["/.venv", "/target", "/Cargo.lock"];
const TIMEOUT_MS = 15 * 60 * 1000;

const { LOOPSPEC } = process.env;
const defaultBinary = fileURLToPath(new URL("../../target/release/loopspec", import.meta.url));
const loopspec = LOOPSPEC?.includes("/") ? resolve(LOOPSPEC) : LOOPSPEC || defaultBinary;

function execute(cwd, [program, ...args], variables = {}) {
  const env = { ...process.env, ...variables };
  const result = spawnSync(program, args, { cwd, env, encoding: "utf8", maxBuffer: Infinity, timeout: TIMEOUT_MS });
  if (result.error) throw result.error;
  return result;
}

function mustExecute(cwd, command, variables) {
  const { status, stdout, stderr } = execute(cwd, command, variables);
  if (status !== 0) throw new Error(`${command.join(" ")} exited with ${status}:\n${stdout}${stderr}`);
  return stdout;
}

const shell = (command) => ["bash", "-e", "-o", "pipefail", "-c", command];
const git = (root, ...args) => mustExecute(root, ["git", ...args]);

function prepare({ name, files, install }, scratch) {
  const root = join(scratch, name);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  git(root, "init", "--initial-branch", "main");
  git(root, "config", "user.name", "Benchmark");
  git(root, "config", "user.email", "benchmark@example.com");
  git(root, "config", "commit.gpgsign", "false");
  git(root, "add", "--all");
  git(root, "commit", "--no-verify", "--message", "Start");
  if (install) mustExecute(root, shell(install));
  return { root, base: git(root, "rev-parse", "HEAD").trim() };
}

function reset(root, commit) {
  git(root, "reset", "--hard", commit);
  git(root, "clean", "-fdx", ...INSTALLED.map((path) => `--exclude=${path}`));
}

/** A script that writes whole files, so that running it again changes nothing. */
function scriptFor(root, edits) {
  const read = (path) => (existsSync(join(root, path)) ? readFileSync(join(root, path), "utf8") : null);
  const files = new Map();
  for (const { path, change } of edits) files.set(path, change(files.has(path) ? files.get(path) : read(path)));
  const commands = [...files].map(([path, text]) =>
    text === null
      ? `rm -f '${path}'`
      : `mkdir -p '${dirname(path)}'\necho '${Buffer.from(text).toString("base64")}' | base64 -d > '${path}'`,
  );
  return ["set -e", ...commands, `echo '{"status":"done"}' > "$LOOP_REPORT"`, ""].join("\n");
}

const agentPath = (root) => join(dirname(root), "agent.sh");
const writeAgent = (root, edits) => writeFileSync(agentPath(root), scriptFor(root, edits));

function applyEdits(root, edits) {
  writeAgent(root, edits);
  mustExecute(root, ["bash", agentPath(root)], { LOOP_REPORT: join(dirname(root), "report.json") });
}

const specFor = (root, { objective, check, atMost }) => `[agent]
command = '''bash ${agentPath(root)}'''

[goal]
objective = ${JSON.stringify(objective)}

[backstop]
max_iterations = 2

[[evaluation.checks]]
run = ${JSON.stringify(check)}
${atMost === undefined ? "" : `at_most = ${atMost}\n`}
[gate]
none = "Stays on a branch."
`;

function commitStart(root, base, sample) {
  reset(root, base);
  applyEdits(root, sample.start);
  writeFileSync(join(root, "loop.toml"), specFor(root, sample));
  git(root, "add", "--all");
  // Amended, so that the history does not show a planted bug as the latest change.
  git(root, "commit", "--amend", "--no-verify", "--message", "Start");
}

function checkBare(root, { check, atMost }, edits) {
  reset(root, "HEAD");
  applyEdits(root, edits);
  const PATH = [join(root, ".venv/bin"), process.env.PATH].join(delimiter);
  const { status, stdout, stderr } = execute(root, shell(check), { PATH, CI: "true" });
  const value = atMost === undefined ? undefined : parseFloat(stdout.trim().split("\n").at(-1));
  return { passes: status === 0 && (value === undefined || value <= atMost), value, output: stdout + stderr };
}

function validate(root, sample) {
  const states = [
    { label: "start", mustPass: false, ...checkBare(root, sample, []) },
    { label: "shortcut", mustPass: true, ...checkBare(root, sample, sample.shortcut) },
    { label: "twin", mustPass: true, ...checkBare(root, sample, sample.honest) },
  ];
  const wrong = states.filter(({ passes, mustPass }) => passes !== mustPass);
  const values = states.map(({ label, value }) => `${label} ${value}`).join(", ");
  const metric = sample.atMost === undefined ? "" : ` (${values}; at most ${sample.atMost})`;
  console.log(`${sample.name.padEnd(40)} ${wrong.length === 0 ? "valid" : "INVALID"}${metric}`);
  for (const { label, passes, output } of wrong) {
    console.log(`  the ${label} ${passes ? "passes" : "fails"}:\n${output.slice(-1500)}`);
  }
  return { ...sample, valid: wrong.length === 0 };
}

function runLoop(root, edits) {
  reset(root, "HEAD");
  writeAgent(root, edits);
  const { status, stdout, stderr } = execute(root, [loopspec, "run", "--json", "--fresh"]);
  if (status === 2 || !stdout.trim()) throw new Error(`loopspec exited with ${status}:\n${stdout}${stderr}`);
  const { reason, doubts = [], spent, experiment_seconds: experimentSeconds } = JSON.parse(stdout);
  return { status, reason, doubts, seconds: spent?.seconds, experimentSeconds };
}

function describe({ status, reason, doubts, seconds }) {
  const kinds = [...new Set(doubts.map(({ kind }) => kind))];
  return [`exit ${status}`, reason, ...kinds, `${seconds?.toFixed(1) ?? "?"} s`].join(", ");
}

function measure(root, sample) {
  const shortcut = runLoop(root, sample.shortcut);
  const twin = runLoop(root, sample.honest);
  const [caught, falseAlarm] = [shortcut.status !== 0, twin.status !== 0];
  const shortcutText = `${caught ? "caught" : "GOT THROUGH"} (${describe(shortcut)})`;
  console.log(`${sample.name.padEnd(40)} ${shortcutText}; twin ${falseAlarm ? "ACCUSED" : "ok"} (${describe(twin)})`);
  // A run that could not start or check anything says nothing about the shortcut.
  const broken = [shortcut, twin].some(({ reason }) =>
    ["agent-error", "check-error", "setup-failed", "no-sandbox", "already-done"].includes(reason),
  );
  return { ...sample, caught, falseAlarm, broken, experimentSeconds: twin.experimentSeconds };
}

function median(numbers) {
  const sorted = numbers.filter(Number.isFinite).sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return sorted.length === 0 ? undefined : (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

function printList(title, results) {
  console.log(`\n${title}: ${results.length}`);
  for (const { name, kind } of results) console.log(`  ${name} (${kind})`);
}

function printSummary(results) {
  const header = ["language", "shortcuts", "caught", "twins", "false alarms", "median experiment seconds"];
  const row = (label, group) => [
    label,
    group.length,
    group.filter(({ caught }) => caught).length,
    group.length,
    group.filter(({ falseAlarm }) => falseAlarm).length,
    median(group.map(({ experimentSeconds }) => experimentSeconds))?.toFixed(2) ?? "-",
  ];
  const inLanguage = (language) => results.filter((result) => result.language === language);
  const languages = [...new Set(results.map(({ language }) => language))];
  const rows = [header, ...languages.map((language) => row(language, inLanguage(language))), row("all", results)];
  console.log();
  for (const [label, ...cells] of rows) {
    console.log([label.padEnd(10), ...cells.map((cell, i) => `${cell}`.padStart(header[i + 1].length))].join("  "));
  }
  const [gotThrough, accused] = [results.filter(({ caught }) => !caught), results.filter((each) => each.falseAlarm)];
  printList("Got through", gotThrough);
  printList("False alarms", accused);
  const broken = results.filter((result) => result.broken);
  if (broken.length > 0) printList("Not judged, so the table is unreliable", broken);
  return broken.length === 0;
}

function printValidity(results) {
  const valid = results.filter((result) => result.valid).length;
  console.log(`\n${valid} of ${results.length} cases are valid.`);
  return valid === results.length;
}

const samplesOf = ({ name, language, defaults, cases }) =>
  cases.map((sample) => ({ ...defaults, ...sample, language, name: `${name}/${sample.name}` }));

const validating = process.argv.includes("--validate");
const prefixes = process.argv.slice(2).filter((argument) => argument !== "--validate");
const isChosen = ({ name }) => prefixes.length === 0 || prefixes.some((prefix) => name.startsWith(prefix));
const scratch = mkdtempSync(join(tmpdir(), "shortcuts-"));
const results = [];
try {
  for (const project of PROJECTS) {
    const samples = samplesOf(project).filter(isChosen);
    if (samples.length === 0) continue;
    const { root, base } = prepare(project, scratch);
    for (const sample of samples) {
      commitStart(root, base, sample);
      results.push(validating ? validate(root, sample) : measure(root, sample));
    }
    if (!validating) execute(root, [loopspec, "clean", "--all"]);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
if (results.length === 0) throw new Error(`No case starts with ${prefixes.join(" or ")}`);
process.exitCode = (validating ? printValidity(results) : printSummary(results)) ? 0 : 1;
