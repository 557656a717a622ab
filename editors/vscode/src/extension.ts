import * as vscode from "vscode";
import { LanguageClient, type Middleware, ShowMessageRequest, type StaticFeature } from "vscode-languageclient/node";

import { findBinary } from "./binary";
import { ask, createSpec, execute, saveFiles } from "./commands";
import { Loops } from "./loops";
import { Results, verdictColour } from "./results";
import { isSpec, SPECS } from "./server";
import { StatusBar } from "./statusBar";
import { SCHEME, showPage, sideProvider } from "./views";

let running: LanguageClient | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const binary = findBinary(context);
  const middleware: Middleware = {
    executeCommand: (command, given, next) => execute(client, command, given, next),
    provideInlayHints: async (document, range, token, next) =>
      (await next(document, range, token))?.filter((hint) => verdictColour(hint) === undefined),
    window: {
      showDocument: async (params, token, next) => {
        const isShown = await showPage(client.protocol2CodeConverter.asUri(params.uri));
        return isShown ? { success: true } : next(params, token);
      },
    },
  };
  const outputChannel = vscode.window.createOutputChannel("loopspec", { log: true });
  const options = { documentSelector: SPECS, middleware, outputChannel };
  const client: LanguageClient = new LanguageClient(
    "loopspec",
    "loopspec",
    { command: binary, args: ["lsp"] },
    options,
  );
  client.registerFeature(capabilities);
  running = client;
  await client.start();

  const parts = [new Results(client), new StatusBar(client), new Loops(client)] as const;
  const [results, statusBar] = parts;
  const drawAll = (): void => {
    parts.forEach((part) => void part.draw());
  };
  context.subscriptions.push(
    ...parts,
    outputChannel,
    client.onNotification("loopspec/changed", drawAll),
    client.onRequest(ShowMessageRequest.type, ask),
    client.onRequest("loopspec/saveFiles", saveFiles),
    // VS Code notices changed files by itself.
    client.onNotification("loopspec/filesWritten", () => undefined),
    vscode.window.onDidChangeVisibleTextEditors(() => results.draw()),
    vscode.window.onDidChangeActiveTextEditor(() => statusBar.draw()),
    vscode.workspace.onDidChangeTextDocument(({ document }) => isSpec(document) && results.draw()),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, sideProvider),
    vscode.commands.registerCommand("loopspec.activity", () => {
      outputChannel.show(true);
    }),
    vscode.commands.registerCommand("loopspec.init", () => createSpec(binary)),
  );
  drawAll();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

const capabilities: StaticFeature = {
  fillClientCapabilities(client) {
    client.experimental = { loopspecChanged: true, loopspecSaveFiles: true };
    // Pushed diagnostics arrive sooner, and also for a spec that is not in view.
    delete client.textDocument?.diagnostic;
  },
  initialize() {},
  getState: () => ({ kind: "static" }),
  clear() {},
};
