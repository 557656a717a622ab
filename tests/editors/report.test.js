import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

import { binary, scratchProject, screenshots } from "./support.js";

const HOSTILE = "<script>alert(1)<\\/script><img src=x onerror=alert(2)>";

test("the report shows hostile text as text, in both themes, and loads nothing", async (context) => {
  const project = scratchProject();
  context.after(() => rmSync(project.home, { recursive: true, force: true }));
  project.write("value", "90\n");
  project.write(
    "fix-tests.loop.toml",
    `goal.objective = "Lower it."
     backstop = { max_iterations = 9, max_cost_usd = 9 }
     gate.review_every = 4
     evaluation.keep = "improved"
     evaluation.checks = [
       { name = "latency", run = "echo $(cat value) ms", better = "lower", min_gain = 1 },
       { name = "tests", run = 'printf "</pre>${HOSTILE}\\e[31m\\n"; [ $(cat value) -lt 45 ]' },
     ]
     agent.output = "jsonl"
     agent.command = '''
       cut -d' ' -f$LOOP_ITERATION <<< '70 85 55 50' > value
       echo '${HOSTILE}' > '<img src=x onerror=alert(3)>.txt'; echo >> other.loop.toml
       echo '{"usage": {"input_tokens": 9000, "cost_usd": 0.4}}'
       echo '{"summary": "</summary>${HOSTILE}"}' > $LOOP_REPORT'''`,
  );
  const options = { cwd: project.dir, env: project.env, encoding: "utf8" };
  assert.equal(spawnSync(binary, ["run"], options).status, 3);
  const file = pathToFileURL(execFileSync(binary, ["report"], options).trim()).href;

  const browser = await chromium.launch({ executablePath: execFileSync("which", ["chromium"], options).trim() });
  context.after(() => browser.close());
  const backgrounds = new Set();
  for (const colorScheme of ["light", "dark"]) {
    const page = await browser.newPage({ colorScheme, viewport: { width: 1100, height: 900 } });
    const requests = [];
    page.on("request", (request) => requests.push(request.url()));
    await page.goto(file);
    assert.deepEqual([requests, await page.locator("script, img").count()], [[file], 0]);
    assert.match(await page.locator(".waiting").innerText(), /Nobody has read the last 4 iterations/);
    assert.deepEqual(await page.locator("figcaption").allInnerTexts(), ["Failures", "latency", "Spend so far"]);
    assert.match(
      await page.locator("details").first().innerText(),
      /<\/summary><script>[^]*added other.loop.toml[^]*<\/pre><script>/,
    );
    assert.match(await page.locator("details").last().textContent(), /b\/<img src=x onerror=alert\(3\)>.txt/);
    backgrounds.add(
      await page.locator("body").evaluate((body) => body.computedStyleMap().get("background-color").toString()),
    );
    await page.screenshot({ path: join(screenshots, `report-${colorScheme}.png`) });
  }
  assert.equal(backgrounds.size, 2);
});
