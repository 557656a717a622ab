import * as vscode from "vscode";
import { LanguageClient, type Middleware, ShowMessageRequest, type StaticFeature } from "vscode-languageclient/node";

import { findBinary } from "./binary";
import { ask, execute, fixTest, saveFiles } from "./commands";
import { LOG_SCHEME, Logs } from "./log";
import { Loops } from "./loops";
import { Reviewer } from "./review";
import { Testing } from "./testing";
import { Results, verdictColour } from "./results";
import { isSpec, SPECS } from "./server";
import { StatusBar } from "./statusBar";
import { SCHEME, showPage, sideProvider } from "./views";

let running: LanguageClient | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const binary = findBinary(context);
  const middleware: Middleware = {
    executeCommand: (command, given, next) => execute(client, reviewer, command, given, next),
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
  const reviewer: Reviewer = new Reviewer(client);
  running = client;
  await client.start();

  const [results, statusBar, testing, logs] = [new Results(client), new StatusBar(client), new Testing(), new Logs()];
  const loops = new Loops(client, (news) => {
    testing.draw(news);
    void statusBar.draw();
    void reviewer.draw();
  });
  const parts = [results, statusBar, loops, reviewer];
  const drawAll = (): void => {
    parts.forEach((part) => void part.draw());
  };
  context.subscriptions.push(
    ...parts,
    outputChannel,
    testing,
    logs,
    vscode.workspace.registerTextDocumentContentProvider(LOG_SCHEME, logs),
    vscode.workspace.onDidChangeWorkspaceFolders(loops.draw),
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
    vscode.commands.registerCommand("loopspec.fixTest", (test?: vscode.TestItem) => fixTest(client, test)),
    vscode.commands.registerCommand("loopspec.comment", (reply: vscode.CommentReply) => reviewer.threads.send(reply)),
    vscode.commands.registerCommand("loopspec.showHunk", reviewer.showHunk.bind(reviewer)),
    // The buttons in the review's title act on the result that it shows.
    ...["hunks", "apply", "commit"].map((name) =>
      vscode.commands.registerCommand(`loopspec.review.${name}`, () =>
        vscode.commands.executeCommand(`loopspec.${name}`, reviewer.review?.uri, reviewer.review?.arguments),
      ),
    ),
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
