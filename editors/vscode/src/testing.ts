/** Each loop's checks and their failures, in the Testing view. */
import * as vscode from "vscode";

import type { Check, LoopNode } from "./server";

export class Testing implements vscode.Disposable {
  private controller: vscode.TestController | undefined;
  private drawn = "";

  draw(loops: LoopNode[]): void {
    const checked = loops.filter(({ checks }) => checks.length > 0);
    const now = JSON.stringify(checked.map(({ id, checks }) => [id, checks]));
    if (now === this.drawn || (checked.length === 0 && !this.controller)) {
      return;
    }
    this.drawn = now;
    // Made only now, as it puts the Testing view into the activity bar.
    const controller = (this.controller ??= vscode.tests.createTestController("loopspec", "Loops"));
    const results: ((run: vscode.TestRun) => void)[] = [];
    controller.items.replace(
      checked.map(({ id, label, checks }) => {
        const item = controller.createTestItem(id, label);
        item.children.replace(checks.map((check) => checkItem(controller, check, results)));
        return item;
      }),
    );
    const request = new vscode.TestRunRequest(undefined, undefined, undefined, false, true);
    const run = controller.createTestRun(request, "loopspec", false);
    for (const report of results) {
      report(run);
    }
    run.end();
  }

  dispose(): void {
    this.controller?.dispose();
  }
}

function checkItem(
  controller: vscode.TestController,
  check: Check,
  results: ((run: vscode.TestRun) => void)[],
): vscode.TestItem {
  const item = controller.createTestItem(check.name, check.name);
  item.description = check.headline;
  check.failures.forEach(({ name, message, file, line }, index) => {
    const failure = controller.createTestItem(String(index), name, file === null ? undefined : vscode.Uri.file(file));
    const shown = new vscode.TestMessage(message);
    if (failure.uri && line !== null) {
      failure.range = new vscode.Range(Math.max(line - 1, 0), 0, Math.max(line - 1, 0), 0);
      shown.location = new vscode.Location(failure.uri, failure.range);
    }
    item.children.add(failure);
    results.push((run) => {
      run.failed(failure, shown);
    });
  });
  results.push((run) => {
    if (check.tone === "good") {
      run.passed(item);
    } else if (check.tone !== "bad") {
      run.skipped(item);
    } else if (check.failures.length === 0) {
      run.failed(item, new vscode.TestMessage(check.evidence || check.headline));
    }
  });
  return item;
}
