/** Shows a run's diff, its report and its pages in VS Code's own views. */
import { readFile } from "node:fs/promises";
import { sep } from "node:path";
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

import { LOG_SCHEME, showLog } from "./log";
import { isSpec, type Sides, type Subject } from "./server";

/** The two sides of a diff have a scheme of their own, so that neither can be edited or taken for the project's file. */
export const SCHEME = "loopspec";

export const sideProvider: vscode.TextDocumentContentProvider = {
  async provideTextDocumentContent({ query }) {
    const bytes = query ? await readFile(query) : Buffer.alloc(0);
    return bytes.includes(0) ? `A binary file of ${String(bytes.length)} bytes.\n` : bytes.toString();
  },
};

/** `copy` is null for a side on which the file is absent. A copy never changes. */
export function sideOf(path: string, copy: string | null): vscode.Uri {
  return vscode.Uri.from({ scheme: SCHEME, path: `/${path}`, query: copy ?? "" });
}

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
    const uri = [SCHEME, LOG_SCHEME].includes(input.uri.scheme) ? vscode.Uri.file(input.uri.query) : input.uri;
    return isSpecOrRecord(uri) ? uri : undefined;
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

export async function showDiff(
  client: LanguageClient,
  { uri, arguments: { item, run, iteration } }: Subject,
): Promise<void> {
  const changed = await client.sendRequest<Sides[] | null>("loopspec/sides", { uri, item, run, iteration });
  if (!changed) {
    return;
  }
  const title = typeof iteration === "number" ? `change up to iteration ${String(iteration)}` : "loop's change";
  const [only] = changed;
  if (!only) {
    void vscode.window.showInformationMessage("The run has changed nothing.");
  } else if (changed.length === 1) {
    const { path, before, after } = only;
    const name = `${path} (${before !== null && after === null ? "deleted" : `the ${title}`})`;
    await vscode.commands.executeCommand("vscode.diff", sideOf(path, before), sideOf(path, after), name);
  } else {
    const pairs = changed.map(({ path, before, after }) => [
      sideOf(path, after ?? before),
      sideOf(path, before),
      before !== null && after === null ? undefined : sideOf(path, after),
    ]);
    await vscode.commands.executeCommand("vscode.changes", `The ${title}`, pairs);
  }
}

const THEME = `<style>body { color-scheme: light } body.vscode-dark, body.vscode-high-contrast:not(.vscode-high-contrast-light) { color-scheme: dark }</style>`;
let report: vscode.WebviewPanel | undefined;

async function showReport(file: vscode.Uri): Promise<void> {
  if (!report) {
    report = vscode.window.createWebviewPanel("loopspec.report", "Loop report", vscode.ViewColumn.Active);
    report.onDidDispose(() => (report = undefined));
  }
  report.reveal();
  report.webview.html = (await readFile(file.fsPath, "utf8")) + THEME;
}

/** False for a file that is best shown as text. */
export async function showPage(file: vscode.Uri): Promise<boolean> {
  if (file.path.endsWith(".html")) {
    await showReport(file);
  } else if (file.path.endsWith(".md")) {
    await vscode.commands.executeCommand("markdown.showPreview", file);
  } else if (file.path.endsWith("/live.log")) {
    await showLog(file);
  } else {
    return false;
  }
  return true;
}
