//! Recognises a Python project, and works out how to install what its tests need.

use loopspec_shell::quote;

use crate::detection::{Detected, Folder};
use crate::join;

pub fn detect(folder: &Folder) -> Option<Detected> {
    let sign = folder.first(&[
        "uv.lock",
        "poetry.lock",
        "pyproject.toml",
        "setup.py",
        "pytest.ini",
        "manage.py",
        "requirements.txt",
    ])?;
    let manifest = folder.text("pyproject.toml");
    let has_venv = folder.first(&[".venv/pyvenv.cfg", "venv/pyvenv.cfg"]).is_some();
    let is_package =
        folder.has("setup.py") || ["[project]", "[tool.poetry]"].iter().any(|table| manifest.contains(table));
    let has_tests = || folder.files.names_in(folder.dir).iter().any(|name| name.starts_with("test"));
    if !is_package && folder.first(&["pytest.ini", "manage.py"]).is_none() && !has_tests() {
        return None;
    }
    let parsed = toml::de::DeTable::parse(manifest.trim_start_matches('\u{feff}')).ok();
    let for_tests = |path: &[&str]| {
        let root = parsed.as_ref()?.get_ref();
        let groups = path.iter().try_fold(root, |table, key| table.get(*key)?.get_ref().as_table())?;
        ["test", "tests", "testing", "dev"].into_iter().find(|group| groups.get(*group).is_some())
    };
    let extra = for_tests(&["project", "optional-dependencies"]);
    let group = for_tests(&["dependency-groups"]);
    let option = |name: &str, value: Option<&str>| value.map(|value| format!(" --{name} {value}")).unwrap_or_default();
    let setup = match sign {
        "uv.lock" => format!("uv sync{}{}", option("extra", extra), option("group", group)),
        "poetry.lock" => super::POETRY_INSTALL.to_owned(),
        _ => {
            let lists = [
                "requirements.txt",
                "requirements-dev.txt",
                "requirements-test.txt",
                "test-requirements.txt",
                "tests/requirements.txt",
            ];
            let lists: String =
                lists.iter().filter(|list| folder.has(list)).map(|list| format!(" -r {list}")).collect();
            let package = extra.map_or(".".to_owned(), |extra| format!(".[{extra}]"));
            let own = if is_package { format!(" -e {}", quote(&package)) } else { String::new() };
            // Only a recent pip knows dependency groups.
            let upgrade = if group.is_some() { " && .venv/bin/pip install -U pip" } else { "" };
            format!(
                "python3 -m venv .venv{upgrade} && .venv/bin/pip install pytest{lists}{own}{}",
                option("group", group)
            )
        }
    };
    let is_django = folder.has("manage.py") && !folder.has("pytest.ini") && !manifest.contains("pytest");
    let lacks_pytest = folder.has(".venv/bin/activate")
        && !folder.has(".venv/bin/pytest")
        && !folder.has("pytest.ini")
        && !manifest.contains("pytest");
    let check = match (is_django, lacks_pytest) {
        (true, _) => "python -m manage test",
        (_, true) if folder.has("tests") && !folder.has("tests/__init__.py") => "python -m unittest discover -s tests",
        (_, true) => "python -m unittest",
        _ => "python -m pytest",
    };
    Detected::some("python", sign, check, (!has_venv).then_some(&setup)).map(with_own_interpreter)
}

/// Test files with no manifest beside them.
pub fn detect_loose_tests(folder: &Folder) -> Option<Detected> {
    let mut names =
        ["", "tests"].into_iter().flat_map(|dir| join(folder.dir, dir)).flat_map(|dir| folder.files.names_in(&dir));
    let sign = names.find(|name| name.starts_with("test_") && name.ends_with(".py"))?;
    let setup = (!folder.has(".venv")).then_some("python3 -m venv .venv && .venv/bin/pip install pytest");
    Detected::some("python", &sign, "python -m pytest", setup).map(with_own_interpreter).map(Detected::into_fallback)
}

/// Only the virtual environment in the loop's own folder is on `PATH`, so a project below it must name its own.
fn with_own_interpreter(mut project: Detected) -> Detected {
    project.check_in_subfolder = Some(format!(".venv/bin/{}", project.check));
    project
}
