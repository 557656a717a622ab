// A project whose agent makes one needed change, one needless one and one doubtful one.
import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { projectWithLoops, specText } from "./loops.js";

const SHOP = `"""Prices are in cents."""


def total(prices):
    return max(prices, default=0)


def count(prices):
    return len(prices)


def label(cents):
    return f"{cents / 100:.2f}"
`;
const TEST = `import unittest

import shop


class Shop(unittest.TestCase):
    def test_total(self):
        self.assertEqual(shop.total([120, 35]), 155)
`;
const AGENT = `prompt=$(cat)
if grep -q 'About line' <<<"$prompt"; then grep 'About line' <<<"$prompt" >heard.txt; fi
sed -i 's/max(prices, default=0)/sum(prices)/; s/:.2f}"/:,.2f}"/' shop.py
echo 'export SHOP_DEBUG=1' >.envrc
echo '{"status": "done", "summary": "Sum the prices"}' >"$LOOP_REPORT"
`;
const SLOW = `prompt=$(cat); echo "reading the notes"
if grep -q 'Finish now' <<<"$prompt"; then sed -i 1s/broken/mended/ slow.txt; else date +%N >tick; sleep 2; fi
`;

export function reviewProject() {
  const project = projectWithLoops();
  project.write("shop.py", SHOP);
  project.write("test_shop.py", TEST);
  project.write("shop-agent.sh", AGENT);
  project.write("slow-agent.sh", SLOW);
  const withAgent = (text, name) => text.replace(/^command = .*$/m, `command = "bash ${name}-agent.sh"`);
  project.addLoop("slow");
  const patient = withAgent(specText("slow"), "slow").replace("max_iterations = 5", "max_iterations = 500");
  project.write("slow.loop.toml", patient.replace("[[eval", "[evaluation]\nno_progress_after = 400\n\n[[eval"));
  const shop = withAgent(specText("shop", { check: "python3 -B -m unittest" }), "shop");
  project.write("shop.loop.toml", shop.replace("Mend shop.", "Make `total` add the prices up."));
  // `init` takes the agent that is installed. This one does nothing.
  mkdirSync(join(project.home, "bin"));
  writeFileSync(join(project.home, "bin/claude"), "#!/bin/sh\nexit 1\n");
  chmodSync(join(project.home, "bin/claude"), 0o755);
  project.env.PATH = `${project.home}/bin:${project.env.PATH}`;
  return { ...project, spec: join(project.dir, "shop.loop.toml") };
}
