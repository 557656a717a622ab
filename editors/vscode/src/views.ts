/** Shows a run's diff, its report and its pages in VS Code's own views. */
import { readFile } from "node:fs/promises";
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

import { type Arguments, isSpec, type Sides } from "./server";

/** The two sides of a diff have a scheme of their own, so that neither can be edited or taken for the project's file. */
export const SCHEME = "loopspec";

export const sideProvider: vscode.TextDocumentContentProvider = {
  provideTextDocumentContent: (uri) => (uri.query ? readFile(uri.query, "utf8") : ""),
};

/** The run's file behind each diff of several files. VS Code reuses a page's tab, so from there the server asks. */
const filesOfTabs = new WeakMap<vscode.Tab, vscode.Uri>();

function rememberTab(file: vscode.Uri): void {
  const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
  if (tab && !(tab.input instanceof vscode.TabInputText)) {
    filesOfTabs.set(tab, file);
  }
}

function fileOf(tab: vscode.Tab | undefined): vscode.Uri | undefined {
  const input = tab?.input;
  if (input instanceof vscode.TabInputTextDiff) {
    const side = [input.modified, input.original].find((uri) => uri.scheme === SCHEME && uri.query);
    return side && vscode.Uri.file(side.query);
  }
  if (input instanceof vscode.TabInputText) {
    return vscode.workspace.textDocuments.find((document) => isSpec(document) && document.uri.toString() === input.uri.toString())?.uri;
  }
  return tab && filesOfTabs.get(tab);
}

/** The spec or the run's file in the active tab, else the only one in sight, else any file that tells the project. */
export function fileOnScreen(): vscode.Uri | undefined {
  const { activeTabGroup, all } = vscode.window.tabGroups;
  const inSight = all.flatMap((group) => fileOf(group.activeTab) ?? []);
  const active = vscode.window.activeTextEditor?.document.uri;
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri;
  return (
    fileOf(activeTabGroup.activeTab) ??
    (inSight.length === 1 && activeTabGroup.activeTab?.input instanceof vscode.TabInputText ? inSight[0] : undefined) ??
    (active?.scheme === "file" ? active : folder && vscode.Uri.joinPath(folder, "any"))
  );
}

export async function showDiff(client: LanguageClient, uri: string, { item, run }: Arguments): Promise<void> {
  const changed = await client.sendRequest<Sides[]>("loopspec/sides", { uri, item, run });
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
    // With several items in the diff, no one of them is meant.
    const copies = changed.flatMap(({ before, after }) => after ?? before ?? []);
    const items = new Set(copies.map((copy) => copy.split(/[\\/]sides[\\/]/)[0]));
    rememberTab(items.size === 1 && copies[0] ? vscode.Uri.file(copies[0]) : vscode.Uri.parse(uri));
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
