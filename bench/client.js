// The least of an LSP client, so that little of a timing is its own.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const CAPABILITIES = {
  textDocument: { publishDiagnostics: {}, hover: { contentFormat: ["markdown"] }, completion: {} },
  workspace: { inlayHint: { refreshSupport: true }, codeLens: { refreshSupport: true } },
};

export class Client {
  #server;
  #waiting = new Set();
  #unread = Buffer.alloc(0);
  #count = 0;

  static async start([program, ...args], root) {
    const client = new Client();
    client.#server = spawn(program, args, { cwd: root, stdio: ["pipe", "pipe", "ignore"] });
    client.#server.stdout.on("data", (bytes) => client.#read(bytes));
    const rootUri = pathToFileURL(root).href;
    const workspaceFolders = [{ uri: rootUri, name: "bench" }];
    const { capabilities } = await client.request("initialize", {
      rootUri,
      workspaceFolders,
      capabilities: CAPABILITIES,
    });
    client.isIncremental = (capabilities.textDocumentSync.change ?? capabilities.textDocumentSync) === 2;
    client.#send({ method: "initialized", params: {} });
    return client;
  }

  #read(bytes) {
    this.#unread = Buffer.concat([this.#unread, bytes]);
    for (let gap; (gap = this.#unread.indexOf("\r\n\r\n")) >= 0;) {
      const end = gap + 4 + Number(/length: (\d+)/i.exec(this.#unread.subarray(0, gap))[1]);
      if (end > this.#unread.length) return;
      const message = JSON.parse(this.#unread.subarray(gap + 4, end));
      this.#unread = this.#unread.subarray(end);
      if (message.method && "id" in message)
        this.#send({ id: message.id, result: message.params?.items?.map(() => ({})) ?? null });
      this.#waiting.forEach((offer) => offer(message));
    }
  }

  #send(message) {
    const body = JSON.stringify({ jsonrpc: "2.0", ...message });
    this.#server.stdin.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  }

  notify(method, params) {
    this.#send({ method, params });
  }

  next(fits) {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`no answer that fits ${fits}`)), 60_000);
      const offer = (message) => fits(message) && (clearTimeout(timer), this.#waiting.delete(offer), resolve(message));
      this.#waiting.add(offer);
    });
  }

  diagnostics(fit) {
    return this.next(({ method, params }) => method === "textDocument/publishDiagnostics" && fit(params.diagnostics));
  }

  async request(method, params) {
    const id = ++this.#count;
    this.#send({ id, method, params });
    return (await this.next((message) => message.id === id && !message.method)).result;
  }

  open(path, text) {
    [this.uri, this.lines] = [pathToFileURL(path).href, text.split("\n")];
    this.#send({
      method: "textDocument/didOpen",
      params: { textDocument: { uri: this.uri, languageId: "toml", version: 0, text } },
    });
  }

  closeDocument() {
    this.#send({ method: "textDocument/didClose", params: { textDocument: { uri: this.uri } } });
  }

  setLine(line, text) {
    const range = { start: { line, character: 0 }, end: { line, character: this.lines[line].length } };
    this.lines[line] = text;
    const contentChanges = [this.isIncremental ? { range, text } : { text: this.lines.join("\n") }];
    this.#send({
      method: "textDocument/didChange",
      params: { textDocument: { uri: this.uri, version: ++this.#count }, contentChanges },
    });
  }

  /** Fails unless the answer holds `expected`: a wrong one is not worth timing. */
  async ask(feature, params, expected) {
    const answer = JSON.stringify(
      await this.request(`textDocument/${feature}`, { textDocument: { uri: this.uri }, ...params }),
    );
    if (!answer?.includes(expected)) throw new Error(`${feature} lacks "${expected}": ${answer?.slice(0, 300)}`);
  }

  peakMegabytes() {
    return /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${this.#server.pid}/status`, "utf8"))[1] / 1024;
  }

  close() {
    this.#server.kill("SIGKILL");
  }
}
