import { existsSync } from "node:fs";
import * as vscode from "vscode";

/** The setting, else the bundled program, else the one on PATH. VS Code withholds an untrusted workspace's setting. */
export function findBinary(context: vscode.ExtensionContext): string {
  const chosen = vscode.workspace.getConfiguration("loopspec").get<string>("path");
  if (chosen) {
    return chosen;
  }
  const bundled = context.asAbsolutePath(process.platform === "win32" ? "bin/loopspec.exe" : "bin/loopspec");
  return existsSync(bundled) ? bundled : "loopspec";
}
