import * as vscode from "vscode";
import { LanguageClient, type Middleware } from "vscode-languageclient/node";

import { findBinary } from "./binary";

const SPECS = [{ pattern: "**/loop.toml" }, { pattern: "**/*.loop.toml" }];

/** The commands that only show something, and so are allowed in Restricted Mode. */
const HARMLESS = new Set(["loopspec.status", "loopspec.stop"]);

let client: LanguageClient | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const server = { command: findBinary(context), args: ["lsp"] };
  client = new LanguageClient("loopspec", "loopspec", server, { documentSelector: SPECS, middleware });
  await client.start();
}

export async function deactivate(): Promise<void> {
  await client?.stop();
}

const middleware: Middleware = {
  async executeCommand(command, args: unknown[], next): Promise<unknown> {
    if (!vscode.workspace.isTrusted && !HARMLESS.has(command)) {
      await refuseUntrusted();
      return undefined;
    }
    return next(command, specArgument(args[0]));
  },
};

/** A lens gives a string, the title's button a Uri, and the palette nothing. */
function specArgument(given: unknown): string[] {
  if (typeof given === "string") {
    return [given];
  }
  const active = vscode.window.activeTextEditor?.document;
  const uri = given instanceof vscode.Uri ? given : active && vscode.languages.match(SPECS, active) > 0 && active.uri;
  return uri && client ? [client.code2ProtocolConverter.asUri(uri)] : [];
}

async function refuseUntrusted(): Promise<void> {
  const message = "loopspec runs nothing in Restricted Mode. Trust this workspace to run its loops.";
  if (await vscode.window.showWarningMessage(message, "Manage Workspace Trust")) {
    await vscode.commands.executeCommand("workbench.trust.manage");
  }
}
