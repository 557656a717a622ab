/** The view of the workspace's loops: what waits for you, then their items or iterations. */
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

import { iconOf, type Question, type Status, statusOf } from "./server";

const PATTERN = "**/{loop,*.loop}.toml";
/** The server follows only the specs that are open. */
const POLL_INTERVAL_MS = 5000;

export class Row extends vscode.TreeItem {
  children: Row[] = [];

  constructor(
    label: string,
    readonly spec: vscode.Uri,
    readonly item: number | null = null,
  ) {
    super(label);
  }
}

function questionRow(spec: vscode.Uri, { title, item, takesApproval }: Question): Row {
  const row = new Row(item === null ? title : `item ${String(item)}: ${title}`, spec, item);
  row.iconPath = new vscode.ThemeIcon("bell-dot", new vscode.ThemeColor("editorWarning.foreground"));
  row.contextValue = takesApproval ? "waiting approvable" : "waiting";
  row.command = { title: "Show", command: "loopspec.status", arguments: [spec] };
  return row;
}

function loopRow(spec: vscode.Uri, status: Status | null): Row {
  const row = new Row(vscode.workspace.asRelativePath(spec).replace(/\.loop\.toml$/, ""), spec);
  row.id = `${spec.toString()} ${String(status !== null)}`;
  row.description = row.tooltip = status?.headline ?? "not run yet";
  row.iconPath = new vscode.ThemeIcon(status ? iconOf(status) : "circle-large-outline");
  row.contextValue = `${status?.result.runner === "running" ? "running" : "idle"} ${status ? "hasRun" : ""}`;
  row.command = { title: "Open", command: "vscode.open", arguments: [spec] };
  if (status) {
    row.children = [
      ...status.questions.map((question) => questionRow(spec, question)),
      ...status.rows.map((line) => new Row(line, spec)),
    ];
    row.collapsibleState = vscode.TreeItemCollapsibleState.Expanded;
  }
  return row;
}

export class Loops implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView("loopspec.loops", { treeDataProvider: this });
  private readonly watcher = vscode.workspace.createFileSystemWatcher(PATTERN, false, true);
  private readonly timer = setInterval(() => this.view.visible && void this.draw(), POLL_INTERVAL_MS);
  private specs = this.find();
  private rows: Row[] = [];
  private drawn = "";

  constructor(private readonly client: LanguageClient) {
    const search = (): void => {
      this.specs = this.find();
      void this.draw();
    };
    this.watcher.onDidCreate(search);
    this.watcher.onDidDelete(search);
  }

  private async find(): Promise<vscode.Uri[]> {
    const specs = await vscode.workspace.findFiles(PATTERN, "**/{node_modules,.git}/**", 200);
    await vscode.commands.executeCommand("setContext", "loopspec.hasLoops", specs.length > 0);
    return specs.sort((a, b) => a.path.localeCompare(b.path));
  }

  async draw(): Promise<void> {
    const loops = await Promise.all(
      (await this.specs).map(async (spec) => ({ spec, status: await statusOf(this.client, spec) })),
    );
    const waiting = ({ status }: (typeof loops)[number]): number => status?.questions.length ?? 0;
    this.rows = loops.sort((a, b) => waiting(b) - waiting(a)).map(({ spec, status }) => loopRow(spec, status));
    const value = loops.reduce((sum, loop) => sum + waiting(loop), 0);
    this.view.badge = value > 0 ? { value, tooltip: `${String(value)} waiting for you` } : undefined;
    const now = JSON.stringify(this.rows);
    if (now !== this.drawn) {
      this.drawn = now;
      this.changed.fire();
    }
  }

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
