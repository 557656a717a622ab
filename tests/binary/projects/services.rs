//! Each step gets its own database, so nothing that the agent puts there reaches the checks.

use crate::support::Project;

const POSTGRES: &str = r#"workspace.services = ['''
PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
initdb --no-sync -A trust -U app "$TMPDIR/db"
pg_ctl -D "$TMPDIR/db" -o "-k $TMPDIR" -w start
''']"#;

const TESTS: &str = r#"
import subprocess, unittest, shop

def query(sql):
    return subprocess.run(["psql", "-h", "localhost", "-U", "app", "postgres", "-Atqc", sql], capture_output=True, text=True).stdout

class Shop(unittest.TestCase):
    def test_is_stocked(self):
        shop.stock(query)
        self.assertEqual(query("SELECT count(*) FROM goods"), "1\n")
"#;

#[test]
fn rows_that_the_agent_plants_do_not_reach_the_checks() {
    let project = Project::new(&[("shop.py", "def stock(query):\n    pass\n"), ("test_shop.py", TESTS)]);
    let sql = "CREATE TABLE goods AS SELECT 1";
    let planted = project.attempt(
        &format!("psql -h localhost -U app postgres -c '{sql}'; python3 -m unittest"),
        "python3 -m unittest",
        POSTGRES,
    );
    assert!(planted.ends(6, "", 1).agent_log(1).ends_with("OK\n") && planted.check()["verdict"] == "fail");
    project.attempt(&format!("sed -i 's/pass/query(\"{sql}\")/' shop.py"), "python3 -m unittest", POSTGRES).ends(
        0,
        "checks-passed",
        1,
    );
}

#[test]
fn a_server_in_the_foreground_is_waited_for_and_a_broken_one_blocks() {
    let project = Project::counter();
    let check = "curl -sf localhost:8123/value | grep -qx 3";
    project.attempt("echo 3 > value", check, "workspace.services = ['sleep 0.3; python3 -m http.server 8123']").ends(
        0,
        "checks-passed",
        1,
    );
    let blocked = project.attempt("true", check, "workspace.services = ['echo no room; false']");
    assert!(blocked.ends(5, "check-error", 0).json["detail"].as_str().unwrap().contains("no room"));
}

#[test]
fn the_server_under_development_may_be_broken_at_the_start_and_mended() {
    let project = Project::new(&[("app.py", "import http.server as\n"), ("value", "3\n")]);
    let mend = "echo 'import http.server as h; h.test(h.SimpleHTTPRequestHandler, port=8123)' > app.py";
    let step = project.attempt(mend, "curl -sf localhost:8123/value", "workspace.services = ['python3 app.py']");
    step.ends(0, "checks-passed", 1);
}

#[test]
fn a_service_that_never_gets_ready_is_named() {
    let extra = "workspace.services = ['sleep 1000']\nbackstop.iteration_timeout = '1s'";
    let blocked = Project::counter().attempt("true", Project::CHECK, extra);
    assert!(blocked.ends(5, "check-error", 0).stdout.contains("`sleep 1000` neither exited nor listened"));
}
