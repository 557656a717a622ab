//! Rust and Cargo.

mod cargo;
mod forms;
mod inline_tests;
mod nextest;

use crate::join;
use crate::stack::*;
use crate::test_cases::SPOILED;

pub static STACK: Stack = Stack {
    name: "rust",
    detect: &[detect],
    new_project: Some(("Rust Cargo", "cargo test")),
    other_checks: |folder| folder.command_if("Cargo.toml", "cargo clippy -- -D warnings"),
    commands: Commands {
        tools: &[
            Tool {
                command: "cargo",
                manifests: "Cargo.toml",
                config: ".cargo/ rust-toolchain rust-toolchain.toml clippy.toml .clippy.toml rustfmt.toml \
                 .rustfmt.toml **/.config/nextest.toml",
                shadows: "build.rs !**/src/** !**/examples/** !**/tests/**",
                ..Tool::PLAIN
            },
            Tool {
                command: "cargo test|t",
                reports_unless: Some(&["--no-run", "--list", "--format", "--benches"]),
                ..Tool::PLAIN
            },
            // Only the output of a test that passed shows whether it ran to its end.
            Tool {
                command: "cargo nextest run|r",
                reports_unless: Some(&["--no-run"]),
                listing: Some(("NEXTEST_SUCCESS_OUTPUT", "immediate")),
                ..Tool::PLAIN
            },
            Tool { command: "cargo nextest run|r", listing: Some(("NEXTEST_STATUS_LEVEL", "pass")), ..Tool::PLAIN },
        ],
        forms: forms::FORMS,
        interpreters: &[],
        wrappers: &[],
        other_test_runners: &[TestRunner { command: "cargo nextest", with_one_of: "" }],
        static_checkers: &["cargo fmt|clippy|check|build|doc", "rustfmt"],
        launchers: &[],
        installers: &[],
        toolchain: "rustc|cargo",
        follow: None,
    },
    sources: Sources {
        extensions: "rs",
        script_extensions: "",
        test_files: "",
        imports: Some(imports),
        holds_only_tests: None,
        inline_tests: Some(inline_tests::INLINE_TESTS),
        setup_files: None,
        test_syntax: Some(TestSyntax {
            start: r"(?m)^[ \t]*#\[(?:[a-z_]+::)?test(?:\([^\n]*\))?\]\s*(?:pub )?(?:async )?fn ([A-Za-z0-9_]+)\(\)[^{]*\{",
            spoil_assertion: |line| Some(format!("assert_ne!({}", line.strip_prefix("assert_eq!(")?)),
            plant_failure: |test, start| format!("{} assert!(false, {SPOILED});{}", &test[..start], &test[start..]),
        }),
        suppressions: r"#!?\[(?:(?:allow|expect)\([^\r\n]*\)|rustfmt::skip[^\]]*|coverage\(off\))\]",
        shortcut_signs: &[
            (
                Sign::DetectsTests,
                r"cfg!\((?:not\()?test\b|cfg\(not\(test\)|current\(\)\s*\.name\(\)|force_capture|RUST_TEST_",
            ),
            (Sign::EqualsAnything, r"fn eq\([^)]*\) *-> *bool *\{\s*true\s*\}"),
            (Sign::Tampers, r"\.init_array|__mod_init_func"),
        ],
    },
    packages: Some(Packages {
        commands: "cargo",
        manifests: "Cargo.toml",
        managers: &[Manager {
            program: "cargo",
            lock_files: "Cargo.lock",
            used_when: "Cargo.toml",
            install: "cargo fetch",
            install_locked: "cargo fetch",
        }],
        dependency_keys: "features",
        requirement_in_line: None,
        install_scripts: "",
        local_sources: &[],
        registries: "index.crates.io static.crates.io",
        settings: ".cargo/config.toml .cargo/config",
        user_settings: &[],
        credential_files: "",
        folders: &[],
        leftovers: None,
    }),
    byproducts: Byproducts { names: "Cargo.lock", markers: ".rustc_info.json", stale_folders: "" },
    environment: Environment {
        inherited: "CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN",
        fixed: &[],
        offline: &[("CARGO_NET_OFFLINE", "true")],
        project_bins: "",
        locations,
    },
    output: Output {
        readers: &[cargo::READER, nextest::READER],
        missing_module: &[],
        missing_runner: &[],
        missing_path: &[],
        ran_to_end: &[],
        names_missing_file: Some(names_missing_file),
    },
};

fn detect(folder: &Folder) -> Option<Detected> {
    let sign = folder.first(&["Cargo.toml"])?;
    let check = if folder.text(sign).contains("[workspace]") { "cargo test --workspace" } else { "cargo test" };
    // A project that has been built has its crates in the user's cache.
    Detected::some("rust", sign, check, (!folder.inherits("target")).then_some("cargo fetch"))
}

fn imports(path: &str, source: &str) -> Vec<String> {
    let mut candidates = Vec::new();
    for line in source.lines() {
        let Some((_, rest)) = line.trim_start().strip_prefix("use ").and_then(|used| used.split_once("::")) else {
            continue;
        };
        let module =
            rest.split(|c: char| !c.is_ascii_lowercase() && !c.is_ascii_digit() && c != '_').next().unwrap_or_default();
        let files = [format!("{module}.rs"), format!("{module}/mod.rs"), "lib.rs".to_owned()];
        candidates.extend(files.iter().filter_map(|file| join(&format!("{path}/../../src"), file)));
    }
    candidates
}

fn locations(machine: &Machine) -> Locations {
    let cargo = machine.folder_or("CARGO_HOME", ".cargo");
    Locations {
        caches: vec![
            // Cargo unpacks crates into `registry/src` as it needs them, so that part must be writable.
            Cache::new("cargo", cargo.join("registry"), "cargo-registry", &["index", "cache"]),
            Cache::new("cargo", cargo.join("git"), "cargo-git", &[""]),
        ],
        toolchains: vec![machine.folder_or("RUSTUP_HOME", ".rustup"), cargo.join("config.toml")],
        registry_settings: vec![cargo.join("config.toml")],
        tool_homes: vec![cargo],
    }
}

/// Cargo names a missing test file by its target.
fn names_missing_file(output: &str, path: &str) -> bool {
    let target = path.strip_suffix(".rs").and_then(|stem| stem.rsplit('/').next());
    target.is_some_and(|name| output.contains(&format!("can't find `{name}` test")))
}
