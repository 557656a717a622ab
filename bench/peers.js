// Times the language server beside taplo and tombi, which get the same keys from the JSON Schema.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";

import { Client } from "./client.js";
import { CAP, median, milliseconds, repository, spec } from "./support.js";

const SERVERS = { loopspec: ["lsp"], taplo: ["lsp", "stdio"], tombi: ["lsp", "--offline"] };
const WRONG = 'max_iterations = ["x"]';

async function session(command, root, text, note) {
  const line = text.split("\n").indexOf(CAP);
  const position = { line, character: 4 };
  const isFlagged = (found) => found.some(({ range, severity }) => range.start.line === line && severity === 1);
  const time = async (figure, action) => (await pause(20), note(figure, await milliseconds(action)));
  let client;
  await time("start, ms", async () => {
    client = await Client.start(command, root);
    client.open(join(root, "loop.toml"), text.replace(CAP, WRONG));
    await client.diagnostics(isFlagged);
  });
  for (let round = 0; round < 9; round++) {
    client.setLine(line, "max_");
    await pause(20);
    await client.ask("completion", { position }, "max_iterations");
    await time("completion, ms", () => client.ask("completion", { position }, "max_iterations"));
    client.setLine(line, CAP);
    await client.diagnostics((found) => !isFlagged(found));
    await time("hover, ms", () => client.ask("hover", { position }, "contents"));
    await time("keystroke, ms", () => (client.setLine(line, WRONG), client.diagnostics(isFlagged)));
  }
  note("peak memory, MB", client.peakMegabytes());
  client.close();
}

const table = {};
for (const [size, extra] of Object.entries({ usual: 0, "1,000 checks": 1000 })) {
  const files = {
    "schema.json": execFileSync("loopspec", ["schema"]),
    "src/lib.rs": "",
    "Cargo.toml": "",
    "loop.toml": spec(extra),
  };
  const root = repository(`peers-${extra}`, Object.entries(files));
  for (let turn = 0; turn < 5; turn++) {
    for (const [name, args] of Object.entries(SERVERS)) {
      await session([name, ...args], root, spec(extra), (figure, value) =>
        ((table[`${size}: ${figure}`] ??= {})[name] ??= []).push(value),
      );
    }
  }
}
for (const row of Object.values(table)) {
  Object.keys(row).forEach((name) => (row[name] = Number(median(row[name]).toPrecision(3))));
  row.lead = Number((Math.min(row.taplo, row.tombi) / row.loopspec).toFixed(1));
}
console.table(table);
