/** The server's own requests, beyond standard LSP. */
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

export const SPECS = [{ pattern: "**/loop.toml" }, { pattern: "**/*.loop.toml" }];

export interface Question {
  title: string;
  item: number | null;
  takesApproval: boolean;
}

export interface Status {
  result: { name: string; runner: "running" | "idle" | "dead" };
  headline: string;
  exitCode: number;
  questions: Question[];
  /** A line for each item, or for each of the latest iterations. */
  rows: string[];
}

export interface Sides {
  path: string;
  before: string | null;
  after: string | null;
}

/** A command's second argument. */
export interface Arguments {
  check?: string | null;
  item?: number | null;
  note?: string | null;
  run?: number | null;
}

export function isSpec(document: vscode.TextDocument): boolean {
  return vscode.languages.match(SPECS, document) > 0;
}

export function statusOf(client: LanguageClient, spec: vscode.Uri): Promise<Status | null> {
  return client.sendRequest("loopspec/status", { uri: client.code2ProtocolConverter.asUri(spec) });
}

/** The name of a codicon for where a run stands. */
export function iconOf(status: Status): string {
  if (status.result.runner === "running") {
    return "sync~spin";
  }
  if (status.questions.length > 0) {
    return "bell-dot";
  }
  return ["pass", "error", "error", "eye", "bell-dot", "warning"][status.exitCode] ?? "debug-pause";
}
