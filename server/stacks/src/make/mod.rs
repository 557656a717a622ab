//! make and just.

mod forms;
mod makefile;

use loopspec_shell::Words;

use crate::detection::is_check_name;
use crate::join;
use crate::stack::*;

pub static STACK: Stack = Stack {
    name: "make",
    detect: &[detect],
    new_project: None,
    other_checks,
    commands: Commands {
        tools: &[
            Tool { command: "make|gmake", manifests: "Makefile makefile GNUmakefile", config: "*.mk", ..Tool::PLAIN },
            Tool { command: "just", manifests: "justfile Justfile .justfile", ..Tool::PLAIN },
        ],
        forms: forms::FORMS,
        interpreters: &[],
        wrappers: &[],
        other_test_runners: &[],
        static_checkers: &[],
        launchers: &["make"],
        installers: &[],
        toolchain: "",
        follow: Some(follow),
    },
    sources: Sources {
        extensions: "",
        script_extensions: "",
        test_files: "",
        imports: None,
        holds_only_tests: None,
        inline_tests: None,
        setup_files: None,
        test_syntax: None,
        suppressions: "",
        shortcut_signs: &[],
    },
    packages: None,
    byproducts: Byproducts { names: "", markers: "", stale_folders: "" },
    environment: Environment {
        inherited: "",
        fixed: &[],
        offline: &[],
        project_bins: "",
        locations: |_| Locations::default(),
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
    [("Makefile", "make"), ("justfile", "just")].into_iter().find_map(|(file, program)| {
        let text = format!("\n{}", folder.text(file));
        let target = ["test", "tests", "check"].into_iter().find(|target| text.contains(&format!("\n{target}:")))?;
        Detected::some(program, file, format!("{program} {target}"), None).map(Detected::into_fallback)
    })
}

fn other_checks(folder: &Folder) -> Vec<String> {
    let makefile = folder.text("Makefile");
    let targets = makefile.lines().filter_map(|line| Some(line.split_once(':')?.0));
    targets.filter(|name| is_check_name(name)).map(|name| format!("make {name}")).collect()
}

fn follow(words: &Words, dir: &str, files: &dyn Files) -> Option<Followed> {
    if !words.is("make|gmake|just") || words.has(&["-n", "--dry-run"]) {
        return None;
    }
    let is_just = words.is("just");
    let dir = join(dir, words.value_of(&["-C", "--directory"]).unwrap_or("."))?;
    let named = words.value_of(&["-f", "--file"]);
    let usual = if is_just { ["justfile", "Justfile", ".justfile"] } else { ["GNUmakefile", "makefile", "Makefile"] };
    let (path, text) = named.into_iter().chain(usual).find_map(|name| {
        let path = join(&dir, name)?;
        files.read(&path).map(|text| (path, text))
    })?;
    let is_target = |word: &&str| !word.contains('=') && word.parse::<u32>().is_err() && Some(*word) != named;
    let wanted: Vec<_> = words.operands().map(|(_, word)| word).filter(is_target).collect();
    let text = if is_just { makefile::from_justfile(&text) } else { text };
    let (lines, targets) = makefile::recipes(&text, &wanted);
    let mut followed = Followed::scripts(lines, &dir, Some(&path));
    if !is_just {
        followed.targets = targets.iter().filter_map(|target| join(&dir, target)).collect();
    }
    Some(followed)
}
