/** Each check's verdict at the end of its line. An inlay hint could have no colour, and is cut short. */
import * as vscode from "vscode";
import { InlayHintRequest, type LanguageClient } from "vscode-languageclient/node";

import { isSpec } from "./server";

const COLOURS = new Map([
  ["good", "terminal.ansiGreen"],
  ["bad", "editorError.foreground"],
  ["warning", "editorWarning.foreground"],
  ["pending", "descriptionForeground"],
]);

/** The colour of a hint that is a check's verdict. The server gives no other hint a tone. */
export function verdictColour(hint: object): string | undefined {
  const { data } = hint as { data?: { tone?: string } };
  return COLOURS.get(data?.tone ?? "");
}

export class Results implements vscode.Disposable {
  private readonly decoration = vscode.window.createTextEditorDecorationType({ after: { margin: "0 0 0 2ch" } });

  constructor(private readonly client: LanguageClient) {}

  async draw(): Promise<void> {
    for (const editor of vscode.window.visibleTextEditors.filter(({ document }) => isSpec(document))) {
      const { document } = editor;
      const version = document.version;
      const hints = await this.client.sendRequest(InlayHintRequest.type, {
        textDocument: this.client.code2ProtocolConverter.asTextDocumentIdentifier(document),
        range: { start: { line: 0, character: 0 }, end: { line: document.lineCount, character: 0 } },
      });
      if (document.version !== version) {
        continue;
      }
      const marks = (hints ?? []).flatMap((hint): vscode.DecorationOptions[] => {
        const { label, position } = hint;
        const colour = verdictColour(hint);
        if (colour === undefined || typeof label !== "string") {
          return [];
        }
        const { end } = document.lineAt(position.line).range;
        const color = new vscode.ThemeColor(colour);
        return [{ range: new vscode.Range(end, end), renderOptions: { after: { contentText: label, color } } }];
      });
      editor.setDecorations(this.decoration, marks);
    }
  }

  dispose(): void {
    this.decoration.dispose();
  }
}
