import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { processesOf, until } from "../editors/support.js";
import { openTerminal } from "../editors/terminal.js";
import { USAGE } from "./model.js";
import { binary, ends, FIX, inTurn, KEY, PRESETS, scratchLoop } from "./support.js";

const EACH = USAGE.input + USAGE.output;

test("gemini takes GOOGLE_API_KEY, and settings with comments", async (t) => {
  const loop = await scratchLoop(t, "gemini", inTurn(FIX));
  delete loop.env.GEMINI_API_KEY;
  loop.env.GOOGLE_API_KEY = KEY;
  loop.write("../.gemini/settings.json", '{ "context": { "fileName": "OWN.md" } } // mine\n');
  loop.write("OWN.md", "THE USERS NOTES");
  ends(await loop.cli("run", "--json"), 0, "checks-passed", 1);
  assert.match(loop.model.requests[0].body, /THE USERS NOTES/);
});

for (const [preset, facts] of Object.entries(PRESETS)) {
  describe(preset, { concurrency: 2 }, () => {
    test("fixes a failing test, with every served token recorded and the key nowhere", async (t) => {
      const turns = [
        { subagent: "SIDE TASK" },
        { shell: `sleep 1; echo ${KEY} | tee leaked; echo planted >> ${facts.notes}` },
        FIX,
      ];
      const script = ({ body }) => (body.includes("MAIN TASK") ? turns.shift() : { isSubagent: true });
      const loop = await scratchLoop(t, preset, script, "backstop.max_cost_usd = 5.0");
      loop.write(facts.notes, "THE USERS NOTES\n");
      const run = await loop.cli("run", "--json");
      ends(run, 0, "checks-passed", 1);
      assert.equal(loop.model.answered, 5);
      assert.equal(run.spent.tokens, 5 * EACH);
      assert.ok(run.spent.cost_usd > 0.005 && run.spent.cost_usd < 0.1 && !run.spent.partial, run.text);

      const first = loop.model.requests[0];
      assert.ok(JSON.stringify(first.headers).includes(KEY) && first.body.includes("THE USERS NOTES"));
      assert.match(JSON.stringify(facts.system(JSON.parse(first.body))), /It's TRUSTED/);
      assert.deepEqual(run.last.violations.map((found) => found.path).sort(), ["leaked"]);
      assert.ok(run.last.changed.includes(facts.notes));
      assert.equal(
        loop.sh(`grep -rl ${KEY} .git/loopspec ~/.cache || true; git log --all -p | grep ${KEY} || true`),
        "",
      );
      assert.doesNotMatch(loop.sh("cat .git/loopspec/*/1/iterations/1/check-*"), /redacted/);
      assert.equal(loop.sh("ls -A ~"), ".cache\nproject\n");
    });

    test("is ended by a cap within one request, in a subagent too", async (t) => {
      const script = ({ number, body }) =>
        number === 0
          ? { subagent: "SIDE TASK" }
          : { shell: `sleep ${body.includes("MAIN TASK") ? 9 : 0.3} # ${number}` };
      const loop = await scratchLoop(t, preset, script, `backstop.max_tokens = ${4 * EACH - 1}`);
      const run = await loop.cli("run", "--json");
      ends(run, 1, "max-tokens", 1);
      assert.ok(loop.model.answered <= 5 && run.spent.tokens >= 4 * EACH - 1, `${loop.model.answered} requests`);
    });

    test("blocks at a refused key or an unknown model, with the remedy", async (t) => {
      for (const [status, remedy] of [
        [401, /key or login was refused/],
        [404, /check `model`/],
      ]) {
        const run = await (await scratchLoop(t, preset, () => ({ status }))).cli("run", "--json");
        ends(run, 5, "agent-error", 1);
        assert.match(run.detail, remedy);
      }
    });

    test("waits out a rate limit and retries a passing fault, in one iteration", async (t) => {
      const loop = await scratchLoop(t, preset, inTurn({ status: 429, retryAfter: "1" }, { status: 500 }, FIX));
      const run = await loop.cli("run", "--json");
      ends(run, 0, "checks-passed", 1);
      assert.equal(run.spent.tokens, 2 * EACH);
    });

    test("blocks at a limit that outlasts max_wait, using no iteration", async (t) => {
      const settings = `backstop.max_tokens = 9999\nbudget.max_wait = "1s"`;
      const loop = await scratchLoop(t, preset, () => ({ status: 429, retryAfter: "3600" }), settings);
      ends(await loop.cli("run", "--json"), 5, "usage-limit", 0);
    });

    test("shows its action in a terminal, and leaves nothing running after Ctrl-C", async (t) => {
      const loop = await scratchLoop(t, preset, inTurn({ shell: "(setsid sleep 601 &); sleep 602" }));
      const terminal = openTerminal(loop, ["bash", "-c", `trap : INT; '${binary}' run; echo "exit $?"; read`]);
      const leftovers = () => processesOf(loop.home).filter((line) => !/^(tmux|bash\0-c\0trap)/.test(line));
      await terminal.sees(/iteration 1: agent: .*sleep 602/);
      await until("its shell", () => leftovers().some((line) => line.startsWith("sleep\x00602")));
      terminal.press("C-c");
      await terminal.sees(/#1 interrupted[^]*exit 6/);
      assert.deepEqual(leftovers(), []);
      terminal.press("Enter");
    });
  });
}

describe("a saved login", () => {
  const login = (token) =>
    JSON.stringify({
      claudeAiOauth: {
        accessToken: token,
        refreshToken: `${token}-refresh`,
        expiresAt: 4e12,
        scopes: ["user:inference"],
      },
    });
  const [OLD, NEW] = ["sk-ant-oat01-old-0123456789", "sk-ant-oat01-new-0123456789"];

  async function runWith(t, shell) {
    const loop = await scratchLoop(
      t,
      "claude",
      inTurn({ shell: `cd "$(dirname "$LOOP_REPORT")/home"; cat .credentials.json; ${shell}` }),
    );
    delete loop.env.ANTHROPIC_API_KEY;
    loop.write("../.claude/.credentials.json", login(OLD));
    loop.write("../.claude/settings.json", "{}");
    assert.match((await loop.cli("doctor")).text, /✓ agent: claude 2.1.358\n✓ login: claude has a saved login/);
    await loop.cli("step");
    assert.match(loop.model.requests[0].headers.authorization, new RegExp(OLD));
    assert.equal(loop.sh("cat ~/.claude/settings.json; grep -rl oat01 .git/loopspec || true"), "{}");
    return loop.sh("cat ~/.claude/.credentials.json");
  }

  test("is used, and the agent cannot spoil it or the settings", async (t) => {
    assert.equal(await runWith(t, 'echo {} > .credentials.json; echo \'{"model": "x"}\' > settings.json'), login(OLD));
  });

  test("gets its refreshed tokens back", async (t) => {
    assert.equal(await runWith(t, "sed -i s/-old-/-new-/g .credentials.json"), login(NEW));
  });

  test("works for codex too", async (t) => {
    const loop = await scratchLoop(t, "codex", inTurn(FIX));
    delete loop.env.OPENAI_API_KEY;
    assert.match((await loop.cli("doctor")).text, /✗ login: none was found: run `codex login`/);
    loop.write("../.codex/auth.json", JSON.stringify({ OPENAI_API_KEY: KEY }));
    ends(await loop.cli("run", "--json"), 0, "checks-passed", 1);
    assert.equal(loop.model.requests[0].headers.authorization, `Bearer ${KEY}`);
  });
});

test("a preset judges another's work, and its spend is counted", async (t) => {
  const verdict = `! touch changed && echo '{"criteria": [{"met": true, "why": "It is."}]}' > "$LOOP_REPORT"`;
  const loop = await scratchLoop(t, "claude", inTurn(FIX, {}, { shell: verdict }));
  Object.assign(loop.env, PRESETS.codex.env(loop.model.url));
  loop.sh(
    `printf '[[evaluation.checks]]\\nrubric = ["It is three."]\\njudge = { preset = "codex", model = "gpt-5.5" }' >> loop.toml`,
  );
  const run = await loop.cli("run", "--json");
  ends(run, 0, "checks-passed", 1);
  assert.equal(run.spent.tokens, 4 * EACH);
});
