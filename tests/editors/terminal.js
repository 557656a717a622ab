// A program in a real terminal, driven through a private tmux server.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { screenshots, until } from "./support.js";

export function openTerminal(project, command) {
  const socket = join(project.home, "tmux.socket");
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...args], {
      env: project.env,
      cwd: project.dir,
      encoding: "utf8",
    });
  tmux("new-session", "-d", "-x", "124", "-y", "40", ...command);
  const screen = () => tmux("capture-pane", "-p");
  return {
    screen,
    type: (text) => tmux("send-keys", "-l", "--", text),
    press: (...keys) => tmux("send-keys", ...keys),
    sees: (pattern) => until(String(pattern), () => pattern.test(screen()), screen),
    loses: (pattern) => until(`the end of ${pattern}`, () => !pattern.test(screen()), screen),
    /** Saves the screen with its colours; `cat` shows it again. */
    screenshot: (name) => writeFileSync(join(screenshots, `${name}.ansi`), tmux("capture-pane", "-p", "-e", "-N")),
    close: () => tmux("kill-server"),
  };
}
