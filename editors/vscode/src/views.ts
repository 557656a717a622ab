/** Shows a run's diff, its report and its pages in VS Code's own views. */
import { readFile } from "node:fs/promises";
import { sep } from "node:path";
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

import { type Arguments, isSpec, type Sides } from "./server";

/** The two sides of a diff have a scheme of their own, so that neither can be edited or taken for the project's file. */
export const SCHEME = "loopspec";

export const sideProvider: vscode.TextDocumentContentProvider = {
  provideTextDocumentContent: (uri) => (uri.query ? readFile(uri.query, "utf8") : ""),
};

/** A tab that compares several files has these. VS Code's stable API does not name it yet. */
interface SeveralDiffs {
  textDiffs?: vscode.TabInputTextDiff[];
}

/** The deepest place among a run's records that holds all that is compared. It tells the loop, and a queue's item. */
function recordOf(diffs: vscode.TabInputTextDiff[]): vscode.Uri | undefined {
  const copies = diffs
    .flatMap(({ original, modified }) => [original, modified])
    .filter((side) => side.scheme === SCHEME && side.query)
    .map((side) => side.query.split(sep));
  const [first] = copies;
  const shared = first?.findIndex((part, index) => copies.some((copy) => copy[index] !== part));
  return first && vscode.Uri.file((shared === -1 ? first : first.slice(0, shared)).join(sep));
}

function isSpecOrRecord(uri: vscode.Uri): boolean {
  const document = vscode.workspace.textDocuments.find((open) => open.uri.toString() === uri.toString());
  return (document !== undefined && isSpec(document)) || /\/\.git\/(.*\/)?loopspec\//.test(uri.path);
}

function fileOf(tab: vscode.Tab | undefined): vscode.Uri | undefined {
  const input = tab?.input;
  if (input instanceof vscode.TabInputText) {
    return isSpecOrRecord(input.uri) ? input.uri : undefined;
  }
  const several = input as SeveralDiffs | undefined;
  return recordOf(input instanceof vscode.TabInputTextDiff ? [input] : (several?.textDiffs ?? []));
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
