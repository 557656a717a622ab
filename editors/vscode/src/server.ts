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
}

export interface Sides {
  path: string;
  before: string | null;
  after: string | null;
}

/** A command's second argument. */
export interface Arguments {
  item?: number | null;
  note?: string | null;
  run?: number | null;
  iteration?: number | null;
  read?: boolean | null;
  path?: string | null;
  line?: number | null;
  goal?: string | null;
  test?: string | null;
}

/** What a command is for: a spec's URI, and the part of its runs. */
export interface Subject {
  uri: string;
  arguments: Arguments;
}

export type Tone = "good" | "warning" | "bad" | "pending";

export interface Check {
  name: string;
  tone: Tone;
  headline: string;
  evidence: string;
  failures: { name: string; message: string; file: string | null; line: number | null }[];
}

/** A loop, or one of its questions, items, iterations or earlier runs. */
export interface LoopNode extends Subject {
  id: string;
  label: string;
  description: string;
  state: State;
  commands: string[];
  children: LoopNode[];
  checks: Check[];
  waiting: number;
}

export interface Hunk {
  line: number;
  label: string;
  remark: string;
  tone: Tone;
  read: boolean;
  arguments: Arguments;
}

export interface ReviewedFile extends Sides {
  note: string;
  hunks: Hunk[];
}

export interface Review extends Subject {
  title: string;
  request: string | null;
  answer: Arguments | null;
  untried: string | null;
  files: ReviewedFile[];
}

const ICONS = {
  running: ["sync~spin"],
  waiting: ["bell-dot", "editorWarning.foreground"],
  good: ["pass", "testing.iconPassed"],
  warning: ["warning", "editorWarning.foreground"],
  bad: ["error", "testing.iconFailed"],
  pending: ["circle-large-outline"],
  kept: ["git-commit"],
  "rolled-back": ["circle-slash"],
} as const;

export type State = keyof typeof ICONS;

/** A row of either view. Its menus offer the commands that it is given. */
export class Row extends vscode.TreeItem {
  children: Row[] = [];

  constructor(
    label: string,
    readonly subject: Subject,
    state: State | undefined,
    commands: string[],
  ) {
    super(label);
    this.contextValue = commands.join(" ");
    if (state) {
      const [icon, colour]: readonly [string, string?] = ICONS[state];
      this.iconPath = new vscode.ThemeIcon(icon, colour === undefined ? undefined : new vscode.ThemeColor(colour));
    }
  }
}

/** Runs `work` again if it is asked for while it runs, and never twice at once. */
export function coalesced(work: () => Promise<void>): () => Promise<void> {
  let last = Promise.resolve();
  let isQueued = false;
  return () => {
    if (!isQueued) {
      isQueued = true;
      const start = (): Promise<void> => {
        isQueued = false;
        return work();
      };
      last = last.then(start, start);
    }
    return last;
  };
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
