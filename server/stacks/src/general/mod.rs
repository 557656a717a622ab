//! Shells, wrappers and tools that belong to no one language.

mod forms;
pub mod irreversible;
pub mod junit;
pub mod plain;
pub mod tap;

use loopspec_shell::Words;

use crate::stack::*;

pub static STACK: Stack = Stack {
    name: "general",
    detect: &[],
    new_project: None,
    other_checks: |_| Vec::new(),
    commands: Commands {
        tools: &[
            Tool {
                command: "bats",
                reports_unless: Some(&["-F", "--formatter", "-p", "--pretty", "-c", "--count", "-v"]),
                ..Tool::PLAIN
            },
            Tool { command: "prove", config: ".proverc", ..Tool::PLAIN },
        ],
        forms: forms::FORMS,
        interpreters: &[
            Interpreter {
                command: SHELLS,
                valued_options: "-o +o -O +O --rcfile --init-file",
                other_code_options: "-c -n",
                module_extension: "",
                needs_extension: false,
            },
            Interpreter {
                command: "perl",
                valued_options: "-I",
                other_code_options: "-e -E -c",
                module_extension: "",
                needs_extension: false,
            },
            Interpreter {
                command: "lua|luajit|Rscript|julia",
                valued_options: "-l",
                other_code_options: "-e",
                module_extension: "",
                needs_extension: false,
            },
        ],
        wrappers: &[
            "env|exec|command|time|nice|nohup|sudo|xargs|xvfb-run|dotenv",
            "stdbuf|ionice|setsid|unbuffer|valgrind|strace|numactl|caffeinate",
            "timeout|taskset|chrt|flock *",
            "perf stat|record",
            "docker compose run|exec *",
            "docker-compose run|exec *",
            "pixi|conda|micromamba|dotenvx|doppler|op run",
            "mise|aws-vault exec",
        ],
        other_test_runners: &[TestRunner { command: "prove|ctest", with_one_of: "" }],
        static_checkers: &["shellcheck|shfmt"],
        launchers: &["env|timeout|echo"],
        installers: &["apt-get install|update"],
        toolchain: "gcc|clang|cmake|git",
        follow: Some(follow),
    },
    sources: Sources {
        extensions: "c cc cpp sh bash pl lua",
        script_extensions: "sh bash pl lua R jl",
        test_files: "/ci/*.sh /checks/*.sh /spec/**/*.{lua,sh} tests/ test/ /fixtures/ testdata/ /holdout/ /holdouts/ /golden/ \
 /goldens/ *.golden *.test.* *.spec.* *_test.* *_tests.* *_spec.* test_*.* test-*.* test.* tests.* *.snap *.bats /t/**/*.t \
             /expected/ *.expected *.expected.* *.approved.* expected{,_*,-*}.{txt,out,json,csv,xml,html}",
        imports: None,
        holds_only_tests: None,
        inline_tests: None,
        setup_files: None,
        test_syntax: None,
        suppressions: r"(?:# *shellcheck disable|// *NOLINT|-- *(?:luacheck: *ignore|selene: *allow))[^\r\n]*",
        shortcut_signs: &[],
    },
    packages: None,
    byproducts: Byproducts { names: "*.profraw", markers: "CACHEDIR.TAG", stale_folders: "" },
    environment: Environment {
        inherited: "ASDF_DATA_DIR CONDA_PREFIX",
        fixed: &[],
        offline: &[],
        project_bins: "",
        locations: |_| Locations::default(),
    },
    output: Output {
        readers: &[tap::READER],
        missing_module: &["No such file", "ENOENT"],
        missing_runner: &[],
        missing_path: &[],
        ran_to_end: &[],
        names_missing_file: None,
    },
};

pub const SHELLS: &str = "bash|sh|dash|zsh|source|.";

fn follow(words: &Words, dir: &str, _: &dyn Files) -> Option<Followed> {
    if words.is("nix develop|shell") {
        return Some(Followed::call(words.after(&["-c", "--command"])?, dir));
    }
    let scripts: Vec<&str> = if words.is("eval|trap") {
        vec![words.args().first()?]
    } else if words.is("nix-shell") {
        vec![words.value_of(&["--run", "--command"])?]
    } else if words.is("hyperfine") {
        words.args().iter().map(String::as_str).filter(|word| word.contains([' ', '/'])).collect()
    } else {
        return None;
    };
    Some(Followed::scripts(scripts, dir, None))
}
