import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const repository = resolve(import.meta.dirname, "../..");
export const tools = process.env.LOOPSPEC_TEST_TOOLS;
export const screenshots = join(repository, "target/screenshots");
export const binary = join(repository, "editors/vscode/bin/loopspec");
mkdirSync(screenshots, { recursive: true });

/** A committed Cargo project with two failing tests and an uncommitted edit, in a scratch home. */
export function scratchProject() {
  const home = mkdtempSync(join(tmpdir(), "loopspec-editor-"));
  const dir = join(home, "my parser [é]");
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    LANG: "C.UTF-8",
    CARGO_HOME: process.env.CARGO_HOME ?? join(homedir(), ".cargo"),
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
  };
  cpSync(join(import.meta.dirname, "project"), dir, { recursive: true });
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@t", ...args], { cwd: dir, env });
  git("init", "-q");
  git("add", "-A");
  git("commit", "-qm", "Start");
  const read = (path) => readFileSync(join(dir, path), "utf8");
  const write = (path, text) => writeFileSync(join(dir, path), text);
  write("src/lib.rs", read("src/lib.rs") + "\n// An edit that is not committed.\n");
  return { home, dir, env, read, write, spec: join(dir, "fix-tests.loop.toml") };
}

/** Polls until `probe` gives something truthy. `explain` says what was there instead. */
export async function until(what, probe, explain = () => "") {
  for (
    const deadline = Date.now() + Number(process.env.PATIENCE_MS ?? 90_000);
    Date.now() < deadline;
    await sleep(100)
  ) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`never saw ${what}\n${await explain()}`);
}

/** The command lines of all processes whose environment names `home`. */
export function processesOf(home) {
  return readdirSync("/proc").flatMap((id) => {
    try {
      return readFileSync(`/proc/${id}/environ`, "utf8").includes(`HOME=${home}`)
        ? readFileSync(`/proc/${id}/cmdline`, "utf8")
        : [];
    } catch {
      return [];
    }
  });
}

/** The same project, with an action that leaves a file in the home folder. */
export function gatedProject() {
  const project = scratchProject();
  const action = '[[gate.actions]]\nname = "ship"\npreview = "git show --stat --format=%s"\nrun = "touch ~/shipped"\n';
  project.write("fix-tests.loop.toml", project.read("fix-tests.loop.toml").replace(/\[gate\][^]*/, action));
  return project;
}
