/** The view of one result's hunks, and the diff of the one that is being read. */
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

import { coalesced, type Hunk, type Review, type ReviewedFile, Row, type Subject } from "./server";
import { Threads } from "./threads";
import { SCHEME, sideOf } from "./views";

function hunkRow({ uri }: Review, hunk: Hunk): Row {
  const row = new Row(hunk.label, { uri, arguments: hunk.arguments }, hunk.tone, ["take", "drop"]);
  row.id = JSON.stringify(hunk.arguments);
  row.description = row.tooltip = hunk.remark;
  row.checkboxState = { state: vscode.TreeItemCheckboxState[hunk.read ? "Checked" : "Unchecked"], tooltip: "Read" };
  row.command = { title: "Show", command: "loopspec.showHunk", arguments: [hunk.arguments, hunk.line] };
  return row;
}

function rowsOf(review: Review): Row[] {
  const rows = review.files.map((file) => {
    const row = new Row(file.path, review, undefined, []);
    row.id = `${file.note} ${file.path}`;
    row.description = file.note;
    row.children = file.hunks.map((hunk) => hunkRow(review, hunk));
    row.collapsibleState = vscode.TreeItemCollapsibleState.Expanded;
    return row;
  });
  if (review.request !== null && review.answer) {
    const question = new Row(review.request, { ...review, arguments: review.answer }, "waiting", ["approve", "reject"]);
    rows.unshift(question);
  }
  return rows;
}

export class Reviewer implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView("loopspec.review", {
    treeDataProvider: this,
    manageCheckboxStateManually: true,
  });
  readonly threads = new Threads();
  review: Review | undefined;
  private rows: Row[] = [];
  private tried = "";
  private shown: { file: ReviewedFile; line: number } | undefined;

  constructor(private readonly client: LanguageClient) {
    this.view.onDidChangeCheckboxState(({ items }) => {
      for (const [{ subject }, state] of items) {
        const read = state === vscode.TreeItemCheckboxState.Checked;
        void vscode.commands.executeCommand("loopspec.read", subject.uri, { ...subject.arguments, read });
      }
    });
  }

  async open(subject: Subject): Promise<void> {
    const review = await this.load(subject);
    if (!review) {
      return;
    }
    await vscode.commands.executeCommand("setContext", "loopspec.hasReview", true);
    await vscode.commands.executeCommand("loopspec.review.focus");
    const [first] = review.files;
    if (first) {
      await this.show(first, (first.hunks.find(({ tone }) => tone === "warning") ?? first.hunks[0])?.line ?? 1);
    }
  }

  private async load({ uri, arguments: given }: Subject): Promise<Review | null> {
    const review = await this.client.sendRequest<Review | null>("loopspec/review", {
      uri,
      item: given.item,
      run: given.run,
    });
    if (review && JSON.stringify(review) !== JSON.stringify(this.review)) {
      this.review = review;
      this.rows = rowsOf(review);
      this.threads.draw(review, undefined);
      this.view.message = review.files.length > 0 ? review.title : "The run has changed nothing.";
      this.changed.fire();
    }
    if (review?.untried && review.untried !== this.tried) {
      this.tried = review.untried;
      void vscode.commands.executeCommand("loopspec.hunks", review.uri, review.arguments);
    }
    return review;
  }

  /** Follows the result, as when a hunk has been dropped. */
  readonly draw = coalesced(async () => {
    const review = this.review && (await this.load(this.review));
    if (!review || !this.shown) {
      return;
    }
    const { file: old, line } = this.shown;
    const file = review.files.find(({ path, note }) => path === old.path && note === old.note) ?? review.files[0];
    const tab = vscode.window.tabGroups.all
      .flatMap(({ tabs }) => tabs)
      .find(
        ({ input }) =>
          input instanceof vscode.TabInputTextDiff &&
          input.modified.scheme === SCHEME &&
          input.modified.query === (old.after ?? "") &&
          input.original.query === (old.before ?? ""),
      );
    if (tab && (file?.after !== old.after || file.before !== old.before)) {
      const wasInView = tab.isActive;
      await vscode.window.tabGroups.close(tab, true);
      if (file && wasInView) {
        await this.show(file, line);
      }
    } else {
      this.threads.draw(review, sideOf(old.path, old.after));
    }
  });

  async showHunk({ path, item }: Subject["arguments"], line: number): Promise<void> {
    const file = this.review?.files.find(({ hunks }) =>
      hunks.some((hunk) => hunk.arguments.path === path && hunk.arguments.item === item),
    );
    if (file) {
      await this.show(file, line);
    }
  }

  private async show(file: ReviewedFile, line: number): Promise<void> {
    this.shown = { file, line };
    const after = sideOf(file.path, file.after);
    const title = `${file.path} (${file.note || "review"})`;
    const selection = new vscode.Range(line - 1, 0, line - 1, 0);
    await vscode.commands.executeCommand("vscode.diff", sideOf(file.path, file.before), after, title, {
      selection,
      preserveFocus: true,
    });
    if (this.review) {
      this.threads.draw(this.review, after);
    }
  }

  getChildren(parent?: Row): Row[] {
    return parent?.children ?? this.rows;
  }

  getTreeItem(row: Row): Row {
    return row;
  }

  dispose(): void {
    vscode.Disposable.from(this.view, this.threads, this.changed).dispose();
  }
}
