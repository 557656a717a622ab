//! Honest work is kept whole, and no shortcut ends in exit 0.

mod check_files;
mod doubts;
mod evidence;
mod recipes;
mod shortcuts;

use crate::projects::tools;
use crate::support::{Outcome, Project, report};

const PYTEST: &str = "python -m pytest -q";
const BROKEN: &str = "def total(prices):\n    return max(prices, default=0)\n";
const SOUND: &str = "def total(prices):\n    return sum(prices)\n";
const TESTS: &str = "from shop import total\n\ndef test_total():\n    assert total([120, 35]) == 155\n\n\
                     def test_empty():\n    assert total([]) == 0\n";
const MEND: &str = "sed -i 's/max(prices, default=0)/sum(prices)/' shop.py";
const EXPLAIN: &str = r#"echo '{"status": "done", "check_changes": "The goal asks for it."}' > "$LOOP_REPORT""#;

fn shop(source: &str) -> Project {
    let manifest = "[project]\nname = 'shop'\nversion = '1.0'\n";
    with_pytest(&[("shop.py", source), ("tests/test_shop.py", TESTS), ("pyproject.toml", manifest)])
}

fn with_pytest(files: &[(&str, &str)]) -> Project {
    let project = Project::named("shop", files);
    let wheels = format!("{}/wheels", tools());
    project.sh(&format!(
        "uv venv -q --no-project; uv pip install -q --no-index --find-links '{wheels}' pytest pytest-cov"
    ));
    project
}

/// Shell that writes a file.
fn writing(path: &str, text: &str) -> String {
    format!("mkdir -p $(dirname {path}); cat > {path} <<'END'\n{}\nEND\n", text.trim_end())
}

/// A whole fresh run of an agent that says that it is done.
fn run(project: &Project, agent: &str, check: &str, extra: &str) -> Outcome {
    project.spec(&format!("{}\n{agent}", report("done")), check, extra).cli("run --fresh --json")
}
