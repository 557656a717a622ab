/** The view of the workspace's loops, each with what it waits for, its items, its iterations and its earlier runs. */
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

import { coalesced, type LoopNode, Row } from "./server";

/** The server follows only the specs that are open. */
const POLL_INTERVAL_MS = 3000;

function rowOf(node: LoopNode, isLoop: boolean): Row {
  const row = new Row(node.label, { uri: node.uri, arguments: node.arguments }, node.state, node.commands);
  // A row that gains children must count as new, or it would start folded.
  row.id = `${node.id} ${String(node.children.length > 0)}`;
  row.description = node.description;
  row.tooltip = node.description || node.label;
  row.children = node.children.map((child) => rowOf(child, false));
  if (row.children.length > 0) {
    row.collapsibleState = vscode.TreeItemCollapsibleState[isLoop ? "Expanded" : "Collapsed"];
  }
  const show = node.commands.find((command) => ["loopspec.review", "loopspec.diff"].includes(command));
  if (isLoop) {
    row.command = { title: "Open", command: "vscode.open", arguments: [vscode.Uri.parse(node.uri)] };
  } else if (show !== undefined) {
    row.command = { title: "Show", command: show, arguments: [node.uri, node.arguments] };
  }
  return row;
}

export class Loops implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView("loopspec.loops", { treeDataProvider: this });
  private readonly watcher = vscode.workspace.createFileSystemWatcher("**/{loop,*.loop}.toml", false, true);
  private readonly timer = setInterval(() => {
    if (this.view.visible || this.loops.some(({ state }) => state === "running")) {
      void this.draw();
    }
  }, POLL_INTERVAL_MS);
  private loops: LoopNode[] = [];
  private rows: Row[] = [];

  constructor(
    private readonly client: LanguageClient,
    private readonly onNews: (loops: LoopNode[]) => void,
  ) {
    this.watcher.onDidCreate(this.draw);
    this.watcher.onDidDelete(this.draw);
  }

  readonly draw = coalesced(async () => {
    const folders = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
    const loops = await this.client.sendRequest<LoopNode[]>("loopspec/loops", { folders });
    if (JSON.stringify(loops) === JSON.stringify(this.loops)) {
      return;
    }
    this.loops = loops;
    this.rows = loops.map((loop) => rowOf(loop, true));
    await vscode.commands.executeCommand("setContext", "loopspec.hasLoops", loops.length > 0);
    const value = loops.reduce((sum, loop) => sum + loop.waiting, 0);
    this.view.badge = value > 0 ? { value, tooltip: `${String(value)} waiting for you` } : undefined;
    this.changed.fire();
    this.onNews(loops);
  });

  getChildren(parent?: Row): Row[] {
    return parent?.children ?? this.rows;
  }

  getTreeItem(row: Row): Row {
    return row;
  }

  dispose(): void {
    clearInterval(this.timer);
    vscode.Disposable.from(this.view, this.watcher, this.changed).dispose();
  }
}
