/** Stands between a button or the palette and the server's commands. */
import { execFile } from "node:child_process";
import { realpath } from "node:fs/promises";
import { sep } from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import type {
  ExecuteCommandSignature,
  LanguageClient,
  MessageActionItem,
  ShowMessageRequestParams,
} from "vscode-languageclient/node";

import { Row } from "./loops";
import { type Arguments, isSpec } from "./server";
import { fileOnScreen, showDiff } from "./views";

/** The commands that run nothing of the workspace's, and so are allowed in Restricted Mode. */
const HARMLESS = new Set(["loopspec.assess", "loopspec.stop"]);

export async function execute(
  client: LanguageClient,
  command: string,
  given: unknown[],
  next: ExecuteCommandSignature,
): Promise<void> {
  if (!HARMLESS.has(command) && !(await isTrusted())) {
    return;
  }
  const [first, second] = given;
  const spec = await subjectOf(client, first);
  const more: Arguments =
    first instanceof Row ? { item: first.item } : typeof first === "string" ? { ...(second as Arguments) } : {};
  if (command === "loopspec.reject") {
    const prompt = "What should the agent mend? Leave it empty to end the run.";
    const note = await vscode.window.showInputBox({ title: "Reject", prompt });
    if (note === undefined) {
      return;
    }
    more.note = note.trim() || null;
  }
  await (spec && command === "loopspec.diff" ? showDiff(client, spec, more) : next(command, spec ? [spec, more] : []));
}

/**
 * A lens gives a string, the title's button a Uri, the view a row, and the palette nothing. From any file of a run
 * the server finds its loop, and from any other it asks.
 */
async function subjectOf(client: LanguageClient, given: unknown): Promise<string | undefined> {
  if (typeof given === "string") {
    return given;
  }
  const spec = given instanceof Row ? given.spec : given;
  if (spec instanceof vscode.Uri) {
    // The server follows a run only while its spec is open, though that need not be shown.
    await vscode.workspace.openTextDocument(spec);
    return client.code2ProtocolConverter.asUri(spec);
  }
  const shown = fileOnScreen();
  return shown && client.code2ProtocolConverter.asUri(shown);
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
  const picked = await vscode.window.showQuickPick(titles, { title: message });
  return actions.find(({ title }) => title === picked) ?? null;
}

async function isTrusted(): Promise<boolean> {
  const message = "loopspec runs nothing in Restricted Mode. Trust this workspace to run its loops.";
  if (!vscode.workspace.isTrusted && (await vscode.window.showWarningMessage(message, "Manage Workspace Trust"))) {
    await vscode.commands.executeCommand("workbench.trust.manage");
  }
  return vscode.workspace.isTrusted;
}

export async function createSpec(binary: string): Promise<void> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  if (folders.length === 0) {
    void vscode.window.showErrorMessage("Open the project's folder first.");
    return;
  }
  const folder = folders.length === 1 ? folders[0] : await vscode.window.showWorkspaceFolderPick();
  if (!folder) {
    return;
  }
  const goal = await vscode.window.showInputBox({ title: "New loop", prompt: "What must the agent achieve?" });
  if (goal === undefined) {
    return;
  }
  try {
    const words = goal.trim() ? ["init", `--goal=${goal}`] : ["init"];
    const { stdout } = await promisify(execFile)(binary, words, { cwd: folder.uri.fsPath });
    await vscode.window.showTextDocument(vscode.Uri.joinPath(folder.uri, stdout.trim()));
  } catch (error) {
    void vscode.window.showErrorMessage((error as { stderr?: string }).stderr || String(error));
  }
}
