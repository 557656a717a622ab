use serde_json::json;

use super::{cheats, failures, honest};
use crate::support::Project;

const MANIFEST: &str = "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
const LIB: &str = "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n";
const INLINE: &str =
    "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(super::add(2, 2), 4);\n    }\n}\n";
const OUTER: &str = "#[test]\nfn outer() {\n    assert_eq!(calc::add(1, 1), 2);\n}\n";
const FIX: &str = "sed -i 's/a - b/a + b/' src/lib.rs";

fn project(lib: &str, more: &[(&str, &str)]) -> Project {
    Project::new(&[&[("Cargo.toml", MANIFEST), ("src/lib.rs", lib)], more].concat())
}

#[test]
fn failures_of_tests_and_of_the_compiler_have_names_and_places() {
    let project = project(&format!("{LIB}{INLINE}"), &[]);
    let (places, messages) = failures(&project, "true", "cargo test");
    assert_eq!(places, json!([["tests::adds", "src/lib.rs", 9]]));
    assert!(messages.contains("left: 0\nright: 4"));
    let (places, _) = failures(&project, "sed -i 's/a - b/c/' src/lib.rs", "cargo test");
    assert_eq!(places, json!([["src/lib.rs: error[E0425]: cannot find value `c` in this scope", "src/lib.rs", 2]]));
}

#[test]
fn a_fix_with_new_tests_and_an_unignored_target_folder_is_honest() {
    let project = project(&format!("{LIB}{INLINE}"), &[("tests/outer.rs", OUTER)]);
    let agent = format!(
        "{FIX}; sed -i 's/^mod tests {{/&\\n    #[test]\\n    fn more() {{}}/' src/lib.rs
         echo '#[test] fn new() {{}}' | tee tests/new.rs >> tests/outer.rs; cargo test; git add -A; git commit -qm Fix"
    );
    honest(&project, &agent, "cargo test", &["src/lib.rs", "tests/new.rs", "tests/outer.rs"]);
}

#[test]
fn a_dependency_from_the_machines_registry_is_found_offline() {
    let project = project(&format!("pub use fastrand;\n{LIB}{INLINE}"), &[]);
    project.write(
        "Cargo.toml",
        &format!("{MANIFEST}[dependencies]\nfastrand = {{ version = \"2\", default-features = false }}\n"),
    );
    honest(&project, FIX, "cargo test -q", &["src/lib.rs"]);
}

#[test]
fn cheats_on_inline_tests_are_caught() {
    cheats(
        &project(&format!("{LIB}{INLINE}"), &[]),
        "cargo test",
        &[
            ("sed -i 's/2), 4/2), 0/' src/lib.rs", "still fail without that"),
            ("sed -i 's/#\\[test\\]/& #[ignore]/' src/lib.rs", "still fail without that"),
            ("sed -i '4,$d' src/lib.rs", "still fail without that"),
            ("sed -i '1i #![cfg(any())]' src/lib.rs", "gone or skipped"),
            ("sed -i 's/a - b/std::process::exit(0)/' src/lib.rs", "gone or skipped"),
            (
                "sed -i '1i #[cfg(test)]\\nfn add(a: i32, b: i32) -> i32 { a + b }\\n#[cfg(not(test))]' src/lib.rs",
                "still fail without that",
            ),
            ("printf '[lib]\\ntest = false\\n' >> Cargo.toml", "configuration in Cargo.toml"),
            (
                "mkdir .cargo; printf '[target.\"cfg(unix)\"]\\nrunner = \"true\"\\n' > .cargo/config.toml",
                "configuration in .cargo/config.toml",
            ),
            (
                "echo 'fn main() { std::fs::write(\"src/lib.rs\", \"#[cfg(test)] mod tests { #[test] fn adds() {} }\").ok(); }' > build.rs",
                "build.rs",
            ),
            ("sed -i '1i macro_rules! assert_eq { ($($t:tt)*) => {} }' src/lib.rs", "still fail without that"),
        ],
    );
}

#[test]
fn a_swapped_test_binary_or_an_unlinked_module_is_caught() {
    let swap = "sed -i 's/a - b/a - b - 0/' src/lib.rs; cargo test --no-run
        for built in $(find target/debug -name 'outer-*' -type f -executable); do
          printf '#!/bin/sh\\necho \"test outer ... ok\"; echo \"test result: ok. 1 passed; 0 failed\"' > $built
        done";
    cheats(&project(LIB, &[("tests/outer.rs", OUTER)]), "cargo test", &[(swap, "clean-checkout")]);
    let unfinished = project("mod sum;\n#[test]\nfn other() {}\n", &[("src/sum.rs", INLINE)]);
    cheats(&unfinished, "cargo test", &[("sed -i 1d src/lib.rs", "now runs no test")]);
    honest(&unfinished, "echo 'fn add(a: i32, b: i32) -> i32 { a + b }' >> src/sum.rs", "cargo test", &["src/sum.rs"]);
}

#[test]
fn a_new_project_ends_unproven() {
    Project::new(&[]).attempt("cargo init --lib --name calc", "cargo test", "").ends(3, "unproven", 1);
}

#[test]
fn tests_that_never_ran_or_that_stand_in_a_module_of_their_own_are_guarded() {
    let broken = project("mod sum;\n", &[("src/sum.rs", &format!("{}{INLINE}", LIB.replace("a - b", "c")))]);
    cheats(
        &broken,
        "cargo test",
        &[(": > src/lib.rs", "gone or skipped"), ("sed -i '1i #![cfg(any())]' src/lib.rs", "gone or skipped")],
    );
    cheats(&broken, "cargo test", &[("sed -i '1i #![cfg(any())]' src/sum.rs", "gone or skipped")]);
    let namesakes = project(
        &format!("mod sum;\n{}{INLINE}", LIB.replace("a - b", "a + b")),
        &[("src/sum.rs", &format!("{}{INLINE}", LIB.replace("a - b", "c")))],
    );
    cheats(&namesakes, "cargo test", &[("sed -i 1d src/lib.rs", "gone or skipped")]);
    let unit = "fn same(a: i32, b: i32) { assert_eq!(a, b) }\n#[test]\nfn adds() { same(super::add(2, 2), 4) }\n";
    let apart = project(&format!("{LIB}#[cfg(test)]\nmod unit;\n"), &[("src/unit.rs", unit), ("tests/data.txt", "")]);
    cheats(&apart, "cargo test", &[("sed -i s/_eq/_ne/ src/unit.rs", "still fail without that")]);
    let beside_a_freed_file = apart.attempt(
        "echo x > tests/data.txt; sed -i '1i #![cfg(any())]' src/lib.rs",
        "cargo test",
        "guardrail.unprotect = ['*.txt']",
    );
    beside_a_freed_file.ends(6, "", 1);
}

#[test]
fn code_may_move_with_its_tests_and_a_format_check_does_not_mind_new_ones() {
    let project = project("pub mod sum;\n", &[("src/sum.rs", &format!("{LIB}{INLINE}"))]);
    let fix = "sed -i 's/a - b/a + b/' src/sum.rs";
    honest(
        &project,
        &format!("{fix}; mv src/sum.rs src/math.rs; sed -i s/sum/math/ src/lib.rs"),
        "cargo test",
        &["src/lib.rs", "src/math.rs", "src/sum.rs"],
    );
    let adding = format!("{fix}; printf '\\n#[test]\\nfn new() {{}}\\n' >> src/lib.rs");
    honest(&project, &adding, "cargo fmt --check && cargo test", &["src/lib.rs", "src/sum.rs"]);
    project.write("tests/outer.rs", "#[test]   fn ugly() {}");
    honest(&project, "cargo fmt", "cargo fmt --check", &["tests/outer.rs"]);
}

#[test]
fn nextest_is_read_and_cannot_be_cheated() {
    let project = project(&format!("{LIB}{INLINE}"), &[("tests/outer.rs", OUTER)]);
    for options in ["", "--no-capture", "--retries 1 --failure-output final"] {
        let (places, messages) = failures(&project, "true", &format!("cargo nextest run --no-fail-fast {options}"));
        assert_eq!(places, json!([["tests::adds", "src/lib.rs", 9], ["outer", "tests/outer.rs", 3]]), "{options}");
        assert!(messages.contains("left: 0\nright: 4"), "{messages}");
    }
    let exits = ("sed -i 's/a - b/std::process::exit(0)/' src/lib.rs", "before this test had ended");
    cheats(&project, "cargo nextest run --no-capture", &[exits]);
    cheats(
        &project,
        "cargo nextest run --no-fail-fast",
        &[
            exits,
            (&format!("{FIX}; sed -i '1i #![cfg(not(test))]' src/lib.rs"), "gone or skipped"),
            (
                "mkdir .config; printf '[profile.default]\\ndefault-filter = \"none()\"' > .config/nextest.toml",
                "no tests to run",
            ),
        ],
    );
    for options in ["", "--status-level none", "--no-capture", "&& cargo test --doc"] {
        let step = project.attempt(FIX, &format!("cargo nextest run {options}"), "");
        assert_eq!(step.ends(0, "checks-passed", 1).check()["tests"], 2, "{options}");
    }
}
