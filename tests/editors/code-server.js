// Real VS Code, served by code-server and shown in real Chromium.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { basename, join, resolve } from "node:path";
import { after, before } from "node:test";

import { chromium } from "playwright-core";

import { binary, repository, scratchProject, screenshots, tools, until } from "./support.js";

export const LENS = ".codelens-decoration a";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  server.close();
  return port;
}

/** An extension that does nothing but start the real taplo for TOML files, as a general TOML extension would. */
function installTaplo(dir, install) {
  const bin = join(repository, "editors/vscode/node_modules/.bin");
  const manifest = {
    name: "taplo",
    publisher: "test",
    version: "1.0.0",
    engines: { vscode: "^1.100.0" },
    main: "main.js",
    files: ["main.js"],
  };
  const source = `import { LanguageClient } from "vscode-languageclient/node";
    export const activate = () => new LanguageClient("taplo", { command: "taplo", args: ["lsp", "stdio"] }, { documentSelector: ["toml"] }).start();`;
  mkdirSync(dir);
  writeFileSync(join(dir, "package.json"), JSON.stringify({ ...manifest, activationEvents: ["onLanguage:toml"] }));
  execFileSync(join(bin, "esbuild"), ["--bundle", "--platform=node", "--external:vscode", `--outfile=${dir}/main.js`], {
    cwd: bin,
    input: source,
    stdio: "pipe",
  });
  execFileSync(
    join(bin, "vsce"),
    ["package", "--no-dependencies", "--allow-missing-repository", "--skip-license", "-o", "taplo.vsix"],
    { cwd: dir, stdio: "pipe" },
  );
  install(join(dir, "taplo.vsix"));
}

async function openVsCode(project, { trusted, theme = "Dark" }) {
  const data = join(project.home, "data");
  mkdirSync(join(data, "User"), { recursive: true });
  const settings = {
    "workbench.colorTheme": `Default ${theme} Modern`,
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "security.workspace.trust.startupPrompt": "never",
    "editor.minimap.enabled": false,
    "editor.fontFamily": "DejaVu Sans Mono",
    "files.autoSave": "off",
    "chat.disableAIFeatures": true,
  };
  writeFileSync(join(data, "User/settings.json"), JSON.stringify(settings));
  // VS Code takes its environment from a login shell.
  writeFileSync(join(project.home, ".profile"), `export PATH='${project.env.PATH}'\n`);
  const node = join(tools, "editor/bin/node");
  const entry = [join(tools, "editor/share/code-server/out/node/entry.js")];
  entry.push("--user-data-dir", data, "--extensions-dir", join(project.home, "extensions"));
  const env = { ...project.env, EXTENSIONS_GALLERY: "{}" };
  execFileSync(node, [...entry, "--install-extension", join(repository, "editors/vscode/loopspec.vsix")], { env });

  installTaplo(join(project.home, "taplo"), (vsix) =>
    execFileSync(node, [...entry, "--install-extension", vsix], { env }),
  );

  const address = `127.0.0.1:${await freePort()}`;
  const flags = [
    "--bind-addr",
    address,
    "--auth",
    "none",
    "--disable-telemetry",
    "--disable-update-check",
    "--disable-proxy",
  ];
  if (trusted) flags.push("--disable-workspace-trust");
  const server = spawn(node, [...entry, ...flags], { env, stdio: "ignore", detached: true });
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  const close = async () => {
    await browser.close();
    process.kill(-server.pid, "SIGKILL");
  };
  await until("code-server", () => fetch(`http://${address}/healthz`).catch(() => false));
  const page = await browser.newPage({ viewport: { width: 1100, height: 660 } });
  const payload = JSON.stringify([["openFile", `vscode-remote://${address}${encodeURI(project.spec)}`]]);
  await page.goto(
    `http://${address}/?folder=${encodeURIComponent(project.dir)}&payload=${encodeURIComponent(payload)}`,
  );

  const texts = async (selector) => (await page.locator(selector).allInnerTexts()).join("\n").replaceAll("\u00a0", " ");
  const screenshot = (name) => page.screenshot({ path: join(screenshots, `${name}.png`) });
  const explain = (selector) => async () => (await screenshot("vscode-failure"), texts(selector));
  const editor = {
    page,
    close,
    screenshot,
    texts,
    sees: (selector, pattern) =>
      until(`${pattern} in ${selector}`, async () => pattern.test(await texts(selector)), explain(selector)),
    /** The coloured results, which are drawn by style rules, each after its colour. */
    marks: () =>
      page.locator(".view-line span").evaluateAll((spans) => {
        const styles = spans.map((span) => span.ownerDocument.defaultView.getComputedStyle(span, "::after"));
        return styles
          .filter(({ content }) => content.length > 4)
          .map(({ color, content }) => `${color} ${content}`)
          .join("\n");
      }),
    seesMark: (pattern) =>
      until(
        `the mark ${pattern}`,
        async () => pattern.test(await editor.marks()),
        () => editor.marks(),
      ),
    counts: (selector, count) =>
      until(
        `${count} of ${selector}`,
        async () => (await page.locator(selector).count()) === count,
        explain(".view-line"),
      ),
    async quickInput(text, expected) {
      await page.keyboard.press("F1");
      await page.locator(".quick-input-box input").fill(text);
      await editor.sees(".quick-input-list .monaco-list-row.focused", expected);
      await page.keyboard.press("Enter");
    },
    command: (title) => editor.quickInput(`>${title}`, new RegExp(title)),
    async open(path) {
      const name = new RegExp(`^${basename(path)}`);
      // By its whole path, as the list of files lags behind new ones.
      await editor.quickInput(resolve(project.dir, path), name);
      await editor.counts(`.monaco-editor.focused[data-uri$="/${basename(path)}"]`, 1);
    },
    pick: (option) => page.locator(".quick-input-list .monaco-list-row", { hasText: option }).click(),
    closeTab: () => page.locator(".editor-group-container.active .tab.active .codicon-close").click(),
    goTo: (line, column) => editor.quickInput(`:${line}:${column}`, new RegExp(`line ${line}`)),
    async codeAction(title) {
      // VS Code drops the request when any provider registers, and its own do so for seconds after it starts.
      const menu = page.locator(".action-widget .monaco-list-row").first();
      await until("the menu of code actions", async () => {
        await page.keyboard.press("Control+.");
        await menu.or(page.locator(".monaco-editor-overlaymessage")).first().waitFor();
        if (await menu.isVisible()) return true;
        // A notification takes an Escape before the message does.
        await until("the end of the message", async () => {
          await page.keyboard.press("Escape");
          return (await page.locator(".monaco-editor-overlaymessage").count()) === 0;
        });
      });
      await editor.sees(".action-widget .monaco-list-row", title);
      while (!title.test(await texts(".action-widget .monaco-list-row.focused")))
        await page.keyboard.press("ArrowDown");
      await page.keyboard.press("Enter");
    },
  };
  return editor;
}

/** One window for all the tests of a suite. */
export function inVsCode(options, project = scratchProject()) {
  const context = { project };
  before(async () => {
    context.editor = await openVsCode(context.project, options);
    await context.editor.sees(LENS, /Run one iteration/);
  });
  after(async () => {
    await context.editor?.close();
    spawnSync(binary, ["stop", "--all"], { env: project.env, cwd: project.dir });
    rmSync(context.project.home, { recursive: true, force: true, maxRetries: 5 });
  });
  return context;
}
