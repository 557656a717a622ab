// A program in a real terminal, driven through a private tmux server.
import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { binary, processesOf, repository, screenshots, until } from "./support.js";

export function openTerminal(project, command, columns = 124, rows = 40) {
  const socket = join(project.home, "tmux.socket");
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...args], {
      env: project.env,
      cwd: project.dir,
      encoding: "utf8",
    });
  tmux("new-session", "-d", "-x", String(columns), "-y", String(rows), ...command);
  const screen = () => tmux("capture-pane", "-p");
  return {
    screen,
    isOpen: () => spawnSync("tmux", ["-S", socket, "has-session"], { env: project.env }).status === 0,
    type: (text) => tmux("send-keys", "-l", "--", text),
    press: (...keys) => tmux("send-keys", ...keys),
    sees: (pattern) => until(String(pattern), () => pattern.test(screen()), screen),
    loses: (pattern) => until(`the end of ${pattern}`, () => !pattern.test(screen()), screen),
    /** Saves the screen with its colours; `cat` shows it again. */
    screenshot: (name) => writeFileSync(join(screenshots, `${name}.ansi`), tmux("capture-pane", "-p", "-e", "-N")),
    resize: (width) => tmux("resize-window", "-x", String(width)),
    /** An editor still writes to its home as it exits. */
    async close() {
      tmux("kill-server");
      spawnSync(binary, ["stop", "--all"], { env: project.env, cwd: project.dir });
      await until(
        "the end of its processes",
        () => processesOf(project.home).length === 0,
        () => processesOf(project.home),
      );
    },
  };
}

/** Neovim, with the repository as a plugin. `settings` are further lines of Lua. */
export function openNeovim(project, file, settings = []) {
  const init = join(project.home, "init.lua");
  const lines = [
    `vim.opt.rtp:prepend([[${repository}]])`,
    `vim.g.loopspec_binary = [[${binary}]]`,
    "vim.o.termguicolors = true",
  ];
  writeFileSync(init, [...lines, ...settings].join("\n"));
  const terminal = openTerminal(project, ["nvim", "-n", "-u", init, ...(file ? [file] : [])]);
  const normal = (keys) => {
    terminal.type("\x1c\x0e");
    terminal.type(keys);
  };
  return {
    ...terminal,
    normal,
    ex: (command) => normal(`:${command}\r`),
    /** Answers a numbered list. */
    async pick(option) {
      const line = new RegExp(`^(\\d+): .*${option.source}[^]*Type number`, "m");
      await terminal.sees(line);
      terminal.type(`${line.exec(terminal.screen())[1]}\r`);
    },
  };
}
