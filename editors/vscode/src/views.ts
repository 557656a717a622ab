/** Shows a run's diff, its report and its pages in VS Code's own views. */
import { readFile } from "node:fs/promises";
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

import type { Arguments, Sides } from "./server";

/** The two sides of a diff have a scheme of their own, so that neither can be edited or taken for the project's file. */
export const SCHEME = "loopspec";

export const sideProvider: vscode.TextDocumentContentProvider = {
  provideTextDocumentContent: (uri) => (uri.query ? readFile(uri.query, "utf8") : ""),
};

export async function showDiff(client: LanguageClient, uri: string, { item }: Arguments): Promise<void> {
  const changed = await client.sendRequest<Sides[]>("loopspec/sides", { uri, item });
  const fragment = String(Date.now());
  const pairs = changed.map(({ path, before, after }) => {
    const side = (query: string | null): vscode.Uri =>
      vscode.Uri.from({ scheme: SCHEME, path: `/${path}`, query: query ?? "", fragment });
    return [side(after ?? before), side(before), side(after)];
  });
  const [only] = pairs;
  if (!only) {
    void vscode.window.showInformationMessage("The run has changed nothing.");
  } else if (pairs.length === 1) {
    await vscode.commands.executeCommand(
      "vscode.diff",
      only[1],
      only[2],
      `${changed[0]?.path ?? ""} (the loop's change)`,
    );
  } else {
    await vscode.commands.executeCommand("vscode.changes", "The loop's change", pairs);
  }
}

/** False for a file that is best shown as text. */
export async function showPage(file: vscode.Uri): Promise<boolean> {
  if (file.path.endsWith(".html")) {
    const panel = vscode.window.createWebviewPanel("loopspec.report", "Loop report", vscode.ViewColumn.Active);
    const isDark = [vscode.ColorThemeKind.Dark, vscode.ColorThemeKind.HighContrast].includes(
      vscode.window.activeColorTheme.kind,
    );
    panel.webview.html = `${await readFile(file.fsPath, "utf8")}<style>:root { color-scheme: ${isDark ? "dark" : "light"} }</style>`;
  } else if (file.path.endsWith(".md")) {
    await vscode.commands.executeCommand("markdown.showPreview", file);
  }
  return /\.(html|md)$/.test(file.path);
}
