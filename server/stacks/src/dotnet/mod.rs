//! C# and F#, with the `dotnet` command.

mod forms;

use loopspec_shell::quote;

use crate::stack::*;

pub static STACK: Stack = Stack {
    name: "dotnet",
    detect: &[detect],
    new_project: None,
    other_checks: |_| Vec::new(),
    commands: Commands {
        tools: &[Tool {
            command: "dotnet",
            manifests: "*.csproj *.fsproj *.vbproj *.sln *.slnx",
            config: "Directory.*.props Directory.*.targets Directory.Build.rsp *proj.user *.runsettings global.json \
                 nuget.config NuGet.Config xunit.runner.json",
            ..Tool::PLAIN
        }],
        forms: forms::FORMS,
        interpreters: &[],
        wrappers: &["dotnet tool run"],
        other_test_runners: &[TestRunner { command: "dotnet test", with_one_of: "" }],
        static_checkers: &[],
        launchers: &[],
        installers: &[],
        toolchain: "dotnet",
        follow: None,
    },
    sources: Sources {
        extensions: "cs fs",
        script_extensions: "",
        test_files: "*.Test/ *.*Tests/ *.Tests/ *Tests.cs",
        imports: None,
        holds_only_tests: None,
        inline_tests: None,
        setup_files: None,
        test_syntax: None,
        suppressions: r"#pragma warning disable[^\r\n]*",
        shortcut_signs: &[],
    },
    packages: None,
    byproducts: Byproducts { names: "", markers: "", stale_folders: "" },
    environment: Environment {
        inherited: "DOTNET_ROOT",
        fixed: &[
            // The sandbox has an empty home folder, so every run would be a first one.
            ("DOTNET_NOLOGO", "1"),
            ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
        ],
        offline: &[],
        project_bins: "",
        locations,
    },
    output: Output {
        readers: &[],
        missing_module: &[],
        missing_runner: &[],
        missing_path: &[],
        ran_to_end: &[],
        names_missing_file: None,
    },
};

fn detect(folder: &Folder) -> Option<Detected> {
    let names = folder.files.names_in(folder.dir);
    let sign = [".sln", ".slnx", ".csproj", ".fsproj"]
        .iter()
        .find_map(|ending| names.iter().find(|name| name.ends_with(ending)))?;
    Detected::some(
        "dotnet",
        sign,
        format!("dotnet test --no-restore {}", quote(sign)),
        Some(&format!("dotnet restore {}", quote(sign))),
    )
}

fn locations(machine: &Machine) -> Locations {
    Locations {
        caches: vec![Cache::new("dotnet", machine.home.join(".nuget/packages"), "nuget", &[""])],
        toolchains: Vec::from_iter(machine.folder("DOTNET_ROOT")),
        ..Locations::default()
    }
}
