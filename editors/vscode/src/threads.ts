/** The comment threads in a review's diffs: one on each hunk, and those that the user starts for the agent. */
import * as vscode from "vscode";

import type { Review, ReviewedFile, Subject } from "./server";
import { SCHEME } from "./views";

export class Threads implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("loopspec", "Loop review");
  private readonly ofHunks = new Map<vscode.CommentThread, Subject>();
  private review: Review | undefined;
  private drawn = "";

  constructor() {
    this.controller.options = { prompt: "Comment for the agent", placeHolder: "What should the agent change here?" };
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }): vscode.Range[] =>
        this.fileOf(uri) ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [],
    };
  }

  private fileOf(uri: vscode.Uri): ReviewedFile | undefined {
    return uri.scheme === SCHEME ? this.review?.files.find(({ after }) => after === uri.query) : undefined;
  }

  /** Only the file in view gets threads, as a review may have thousands. */
  draw(review: Review, shown: vscode.Uri | undefined): void {
    this.review = review;
    const hunks = (shown && this.fileOf(shown)?.hunks) ?? [];
    const now = JSON.stringify([shown, hunks]);
    if (!shown || now === this.drawn) {
      return;
    }
    this.drawn = now;
    this.ofHunks.forEach((_, thread) => {
      thread.dispose();
    });
    this.ofHunks.clear();
    for (const hunk of hunks) {
      const note = { body: hunk.remark, author: { name: "loopspec" }, mode: vscode.CommentMode.Preview };
      const thread = this.controller.createCommentThread(shown, new vscode.Range(hunk.line - 1, 0, hunk.line - 1, 0), [
        { ...note, body: note.body || "No check has been run without this." },
      ]);
      thread.label = hunk.label;
      thread.contextValue = "hunk";
      thread.collapsibleState =
        vscode.CommentThreadCollapsibleState[hunk.tone === "warning" && !hunk.read ? "Expanded" : "Collapsed"];
      this.ofHunks.set(thread, { uri: review.uri, arguments: hunk.arguments });
    }
  }

  subjectOf(thread: unknown): Subject | undefined {
    return this.ofHunks.get(thread as vscode.CommentThread);
  }

  async send({ thread, text }: vscode.CommentReply): Promise<void> {
    const about = this.fileOf(thread.uri)?.hunks[0]?.arguments;
    if (!this.review || !about) {
      void vscode.window.showErrorMessage("The result has changed since this diff was opened. Open the review again.");
      return;
    }
    const line = (thread.range?.start.line ?? 0) + 1;
    await vscode.commands.executeCommand("loopspec.tell", this.review.uri, { ...about, line, note: text });
    thread.comments = [...thread.comments, { body: text, author: { name: "You" }, mode: vscode.CommentMode.Preview }];
    thread.label ??= "For the agent";
  }

  dispose(): void {
    this.controller.dispose();
  }
}
