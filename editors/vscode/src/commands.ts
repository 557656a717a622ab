/** Stands between a button or the palette and the server's commands. */

import { realpath } from "node:fs/promises";
import { sep } from "node:path";

import * as vscode from "vscode";
import type {
  ExecuteCommandSignature,
  LanguageClient,
  MessageActionItem,
  ShowMessageRequestParams,
} from "vscode-languageclient/node";

import { LOG_SCHEME } from "./log";
import type { Reviewer } from "./review";
import { type Arguments, isSpec, Row, type Subject } from "./server";
import { fileOnScreen, showDiff } from "./views";

/** The commands that run nothing of the workspace's, and so are allowed in Restricted Mode. */
const HARMLESS = new Set(["loopspec.assess", "loopspec.stop"]);

export async function execute(
  client: LanguageClient,
  reviewer: Reviewer,
  command: string,
  given: unknown[],
  next: ExecuteCommandSignature,
): Promise<void> {
  if (!HARMLESS.has(command) && !(await isTrusted())) {
    return;
  }
  const subject = command === "loopspec.init" ? await newLoop(client, given) : await subjectOf(client, reviewer, given);
  if (!subject) {
    await (command === "loopspec.init" ? undefined : next(command, []));
    return;
  }
  const more = { ...subject.arguments };
  if (command === "loopspec.reject" || (command === "loopspec.tell" && !more.note)) {
    const isRejection = command === "loopspec.reject";
    const prompt = isRejection
      ? "What should the agent mend? Leave it empty to end the run."
      : "A note for its next iteration.";
    const note = await vscode.window.showInputBox({
      title: isRejection ? "Reject" : "Tell the agent",
      prompt,
      ignoreFocusOut: true,
    });
    if (note === undefined) {
      return;
    }
    more.note = note.trim() || null;
  }
  if (command === "loopspec.diff") {
    await showDiff(client, subject);
  } else if (command === "loopspec.review") {
    await reviewer.open(subject);
  } else {
    await next(command, [subject.uri, more]);
  }
}

/**
 * A lens gives a string, the title's button a Uri, a view a row, a review a thread, and the palette nothing. From any
 * file of a run the server finds its loop, and from any other it asks.
 */
async function subjectOf(
  client: LanguageClient,
  reviewer: Reviewer,
  [first, second]: unknown[],
): Promise<Subject | undefined> {
  if (typeof first === "string") {
    return { uri: first, arguments: (second as Arguments | undefined) ?? {} };
  }
  if (first instanceof Row) {
    // The server follows a run only while its spec is open, though that need not be shown.
    await vscode.workspace.openTextDocument(vscode.Uri.parse(first.subject.uri));
    return { ...first.subject, uri: client.code2ProtocolConverter.asUri(vscode.Uri.parse(first.subject.uri)) };
  }
  const shown =
    first instanceof vscode.Uri ? (first.scheme === LOG_SCHEME ? vscode.Uri.file(first.query) : first) : fileOnScreen();
  return (
    reviewer.threads.subjectOf(first) ?? (shown && { uri: client.code2ProtocolConverter.asUri(shown), arguments: {} })
  );
}

/** The folder for a new spec, and its goal. `fixTest` gives both. */
async function newLoop(client: LanguageClient, [uri, given]: unknown[]): Promise<Subject | undefined> {
  if (typeof uri === "string") {
    return { uri, arguments: given as Arguments };
  }
  const folders = vscode.workspace.workspaceFolders ?? [];
  if (folders.length === 0) {
    void vscode.window.showErrorMessage("Open the project's folder first.");
  }
  const folder = folders.length > 1 ? await vscode.window.showWorkspaceFolderPick() : folders[0];
  const goal =
    folder &&
    (await vscode.window.showInputBox({
      title: "New loop",
      prompt: "What must the agent achieve?",
      ignoreFocusOut: true,
    }));
  return folder && goal !== undefined
    ? { uri: client.code2ProtocolConverter.asUri(folder.uri), arguments: { goal } }
    : undefined;
}

/** For a test of any test extension, or else the one at the cursor. */
export async function fixTest(client: LanguageClient, test?: vscode.TestItem): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const file = test ? test.uri : editor?.document.uri;
  const folder = (file && vscode.workspace.getWorkspaceFolder(file)) ?? vscode.workspace.workspaceFolders?.[0];
  if (!folder || !(test ?? editor)) {
    void vscode.window.showErrorMessage("Put the cursor in the test that fails first.");
    return;
  }
  const path = file && vscode.workspace.asRelativePath(file, false);
  const about = test ? { test: test.label, path } : { path, line: (editor?.selection.active.line ?? 0) + 1 };
  await vscode.commands.executeCommand("loopspec.init", client.code2ProtocolConverter.asUri(folder.uri), about);
}

/** Saves the changed files at or below the paths, and gives those that it could not. A run takes a spec as it is typed. */
export async function saveFiles({ paths }: { paths: string[] }): Promise<string[]> {
  const unsaved = [];
  for (const document of vscode.workspace.textDocuments) {
    if (!document.isDirty || document.uri.scheme !== "file" || isSpec(document)) {
      continue;
    }
    const real = await realpath(document.uri.fsPath).catch(() => document.uri.fsPath);
    const isMeant = paths.some((path) => real === path || real.startsWith(path + sep));
    if (isMeant && !(await document.save())) {
      unsaved.push(vscode.workspace.asRelativePath(document.uri));
    }
  }
  return unsaved;
}

/** A notification would cut the options short, and could be answered long after the question has ceased to hold. */
export async function ask({ message, actions = [] }: ShowMessageRequestParams): Promise<MessageActionItem | null> {
  const titles = actions.map(({ title }) => title);
  const picked = await vscode.window.showQuickPick(titles, { title: message, ignoreFocusOut: true });
  return actions.find(({ title }) => title === picked) ?? null;
}

async function isTrusted(): Promise<boolean> {
  const message = "loopspec runs nothing in Restricted Mode. Trust this workspace to run its loops.";
  if (!vscode.workspace.isTrusted && (await vscode.window.showWarningMessage(message, "Manage Workspace Trust"))) {
    await vscode.commands.executeCommand("workbench.trust.manage");
  }
  return vscode.workspace.isTrusted;
}
