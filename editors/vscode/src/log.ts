/** A run's live log, beside the spec. It scrolls along for as long as its end is in view. */
import { open, stat } from "node:fs/promises";
import * as vscode from "vscode";

export const LOG_SCHEME = "loopspec-log";
const SHOWN_BYTES = 256 * 1024;
const POLL_INTERVAL_MS = 400;

export async function showLog(file: vscode.Uri): Promise<void> {
  const uri = vscode.Uri.from({ scheme: LOG_SCHEME, path: "/live.log", query: file.fsPath });
  const open = vscode.window.visibleTextEditors.find(({ document }) => document.uri.toString() === uri.toString());
  const viewColumn = open?.viewColumn ?? vscode.ViewColumn.Beside;
  revealEnd(await vscode.window.showTextDocument(uri, { viewColumn, preview: false }));
}

function revealEnd(editor: vscode.TextEditor): void {
  editor.revealRange(editor.document.lineAt(editor.document.lineCount - 1).range);
}

export class Logs implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly sizes = new Map<string, number>();
  private following: vscode.TextEditor[] = [];
  private readonly timer = setInterval(() => void this.poll(), POLL_INTERVAL_MS);
  private readonly listener = vscode.workspace.onDidChangeTextDocument(({ document }) => {
    this.following.filter((editor) => editor.document === document).forEach(revealEnd);
  });

  async provideTextDocumentContent({ query }: vscode.Uri): Promise<string> {
    const file = await open(query);
    try {
      const { size } = await file.stat();
      this.sizes.set(query, size);
      // In steps, so that the text keeps its place between them.
      const start = Math.max(0, Math.floor(size / SHOWN_BYTES - 1) * SHOWN_BYTES);
      const { buffer } = await file.read(Buffer.alloc(size - start), 0, size - start, start);
      return buffer.subarray(start === 0 ? 0 : buffer.indexOf("\n") + 1).toString();
    } finally {
      await file.close();
    }
  }

  private async poll(): Promise<void> {
    const editors = vscode.window.visibleTextEditors.filter(({ document }) => document.uri.scheme === LOG_SCHEME);
    this.following = editors.filter(
      ({ document, visibleRanges }) => (visibleRanges.at(-1)?.end.line ?? 0) >= document.lineCount - 2,
    );
    for (const { uri } of editors.map(({ document }) => document)) {
      const found = await stat(uri.query).catch(() => undefined);
      if (found && found.size !== this.sizes.get(uri.query)) {
        this.changed.fire(uri);
      }
    }
  }

  dispose(): void {
    clearInterval(this.timer);
    vscode.Disposable.from(this.listener, this.changed).dispose();
  }
}
