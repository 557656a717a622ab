/** Where the run of the spec that was shown last stands. */
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

import { iconOf, isSpec, statusOf } from "./server";

const POLL_INTERVAL_MS = 5000;

export class StatusBar implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("loopspec", vscode.StatusBarAlignment.Right, 1000);
  private spec: vscode.Uri | undefined;

  /** The server follows only the specs that are open. */
  private readonly timer = setInterval(() => void this.draw(), POLL_INTERVAL_MS);

  constructor(private readonly client: LanguageClient) {
    this.item.name = "Loop";
  }

  async draw(): Promise<void> {
    const active = vscode.window.activeTextEditor?.document;
    const spec = (this.spec = active && isSpec(active) ? active.uri : this.spec);
    const status = spec && (await statusOf(this.client, spec));
    if (!status) {
      this.item.hide();
      return;
    }
    const isRunning = status.result.runner === "running";
    const isWaiting = !isRunning && status.questions.length > 0;
    // The rest of the headline is in the lens.
    this.item.text = `$(${iconOf(status)}) ${status.headline.replace(/:.*/, "")}`;
    this.item.tooltip = `${status.result.name}: ${status.headline}`;
    this.item.backgroundColor = isWaiting ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    this.item.command = {
      title: "Show",
      command: isRunning ? "loopspec.log" : "loopspec.status",
      arguments: [spec],
    };
    this.item.show();
  }

  dispose(): void {
    clearInterval(this.timer);
    this.item.dispose();
  }
}
