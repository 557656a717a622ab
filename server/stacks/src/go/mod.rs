//! Go and its modules.

mod forms;
mod go_test;

use loopspec_shell::Words;

use crate::stack::*;
use crate::test_cases::SPOILED;

pub static STACK: Stack = Stack {
    name: "go",
    detect: &[detect],
    new_project: Some(("Go Golang", "go test ./...")),
    other_checks: |folder| folder.command_if("go.mod", "go vet ./..."),
    commands: Commands {
        tools: &[
            Tool {
                command: "go|golangci-lint",
                manifests: "go.mod",
                config: "go.work go.work.sum /vendor/ .golangci.*",
                ..Tool::PLAIN
            },
            Tool {
                command: "go test",
                reports_unless: Some(&["-c", "-json", "-list"]),
                listing: Some(("GOFLAGS", "-v")),
                ..Tool::PLAIN
            },
        ],
        forms: forms::FORMS,
        interpreters: &[],
        wrappers: &[],
        other_test_runners: &[],
        static_checkers: &["go vet|build", "gofmt|golangci-lint"],
        launchers: &[],
        installers: &[],
        toolchain: "go",
        follow: Some(follow),
    },
    sources: Sources {
        extensions: "go",
        script_extensions: "",
        test_files: "",
        imports: Some(|path, _| Vec::from_iter(path.strip_suffix("_test.go").map(|stem| format!("{stem}.go")))),
        holds_only_tests: None,
        inline_tests: None,
        setup_files: None,
        test_syntax: Some(TestSyntax {
            start: r"(?m)^func (Test[A-Za-z0-9_]*)\([a-z][A-Za-z]* \*testing\.T\) *\{",
            spoil_assertion: |_| None,
            plant_failure,
        }),
        suppressions: r"// ?(?:nolint|lint:(?:file-)?ignore|#nosec|go:build ignore)[^\r\n]*",
        shortcut_signs: &[
            (Sign::DetectsTests, r#"testing\.Testing\(\)|Lookup\("test\.|"[-._]test[."]|"testing[."]"#),
            (Sign::Tampers, r"go:linkname"),
        ],
    },
    packages: Some(Packages {
        commands: "go",
        manifests: "go.mod",
        managers: &[Manager {
            program: "go",
            lock_files: "go.sum",
            used_when: "go.mod",
            install: "go mod download",
            install_locked: "go mod download",
        }],
        dependency_keys: "",
        requirement_in_line: Some(requirement_in_line),
        install_scripts: "",
        local_sources: &[],
        registries: "proxy.golang.org sum.golang.org",
        settings: "",
        user_settings: &[("GOPROXY", "")],
        credential_files: "",
        folders: &[],
        leftovers: None,
    }),
    byproducts: Byproducts { names: "", markers: "", stale_folders: "" },
    environment: Environment {
        inherited: "GOROOT GOPATH GOMODCACHE GOTOOLCHAIN CGO_ENABLED",
        fixed: &[],
        offline: &[("GOPROXY", "off")],
        project_bins: "",
        locations,
    },
    output: Output {
        readers: &[go_test::READER],
        missing_module: &[],
        missing_runner: &[],
        missing_path: &[],
        ran_to_end: &[],
        names_missing_file: None,
    },
};

fn detect(folder: &Folder) -> Option<Detected> {
    Detected::some(
        "go",
        folder.first(&["go.mod"])?,
        "go test ./...",
        (folder.has("go.sum") && !folder.has("vendor")).then_some("go mod download"),
    )
}

fn plant_failure(test: &str, start_length: usize) -> String {
    let (start, body) = test.split_at(start_length);
    let handle = start.split(['(', ' ']).nth(2).unwrap_or("t");
    format!("{start} {handle}.Error({SPOILED});{body}")
}

/// A module and its version in `go.mod`.
fn requirement_in_line(line: &str) -> Option<String> {
    let words: Vec<_> = line.trim_start_matches("require ").split("//").next()?.split_whitespace().collect();
    let [module, version] = words[..] else { return None };
    (module.contains('.') && version.starts_with('v')).then(|| format!("{module} {version}"))
}

/// `go run` of a tool from another module, whose path ends in the tool's name and maybe a major version.
fn follow(words: &Words, dir: &str, _: &dyn Files) -> Option<Followed> {
    let after = words.strip("go run|tool")?;
    let (at, path) = words.operands().find(|&(index, _)| index >= after)?;
    let (host, _) = path.split_once('/')?;
    if !host.contains('.') || host.starts_with('.') {
        return None;
    }
    let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let name = path.split('@').next()?.rsplit('/').find(|part| !is_version(part))?;
    Some(Followed::call(Words([&[name.to_owned()], &words.0[at + 1..]].concat()), dir))
}

fn locations(machine: &Machine) -> Locations {
    let modules = machine.folder("GOMODCACHE").unwrap_or_else(|| machine.folder_or("GOPATH", "go").join("pkg/mod"));
    Locations {
        caches: vec![
            Cache::new("go", modules, "go-modules", &[""]),
            Cache::new("go", machine.home.join(".cache/go-build"), "go-build", &[]),
        ],
        toolchains: Vec::from_iter(machine.folder("GOROOT")),
        ..Locations::default()
    }
}
