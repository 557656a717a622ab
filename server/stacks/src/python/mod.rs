//! Python, with pip, uv and Poetry.

mod detection;
mod forms;
mod pytest;
mod requirements;
mod sources;
mod tests_syntax;
mod tox;
mod unittest;

use std::path::Path;

use crate::stack::*;

pub static STACK: Stack = Stack {
    name: "python",
    detect: &[detection::detect, detection::detect_loose_tests],
    new_project: Some(("Python pytest Django Flask FastAPI", "python -m pytest")),
    other_checks: |folder| {
        [folder.command_if("ruff.toml", "ruff check"), folder.command_if("mypy.ini", "mypy")].concat()
    },
    commands: Commands {
        tools: &[
            Tool {
                command: "pytest|py.test|unittest|tox|nox|mypy|ruff|uv|poetry|coverage|pyright|black|isort|flake8|pylint",
                config: "conftest.py pyproject.toml setup.cfg /setup.py tox.ini noxfile.py pytest.ini .pytest.ini pytest.toml \
                 .pytest.toml mypy.ini .mypy.ini ruff.toml .ruff.toml .coveragerc uv.toml \
                 requirements*.txt .python-version .flake8 .pylintrc pylintrc .isort.cfg pyrightconfig.json",
                ..Tool::PLAIN
            },
            Tool {
                command: "python|pytest|py.test",
                // `python -m` looks in the current folder first, so a module there replaces the runner or what it imports.
                shadows: "sitecustomize.py usercustomize.py *.dist-info/ \
                  /{pytest,_pytest,pluggy,iniconfig,unittest,doctest,argparse,difflib,pprint,traceback,inspect,runpy} \
                  /{pytest,_pytest,pluggy,iniconfig,unittest,doctest,argparse,difflib,pprint,traceback,inspect,runpy}.* \
                  src/{pytest,_pytest,pluggy} src/{pytest,_pytest,pluggy}.* \
                  /{json,csv,math,re,timeit,random,statistics,subprocess,pathlib,hashlib,decimal,pickle,numpy}.{py,pyc,so} \
                  /{json,csv,math,re,timeit,random,statistics,subprocess,pathlib,hashlib,decimal,pickle,numpy}/__init__.*",
                ..Tool::PLAIN
            },
            Tool {
                command: "pytest|py.test",
                reports_unless: Some(&["-qq", "--co", "--collect-only", "--fixtures", "--markers"]),
                listing: Some(("PYTEST_ADDOPTS", "-rfEpxX")),
                ..Tool::PLAIN
            },
            Tool { command: "unittest", reports_unless: Some(&[]), ..Tool::PLAIN },
        ],
        forms: forms::FORMS,
        interpreters: &[
            Interpreter {
                command: "python|pypy|pypy3",
                valued_options: "-W -X",
                other_code_options: "-c -m",
                module_extension: "py",
                needs_extension: false,
            },
            Interpreter {
                command: "coverage run",
                valued_options: "--source --rcfile --include --omit",
                other_code_options: "-m",
                module_extension: "py",
                needs_extension: false,
            },
            Interpreter {
                command: "cProfile|profile|pdb",
                valued_options: "-o -s -c",
                other_code_options: "-m",
                module_extension: "py",
                needs_extension: false,
            },
        ],
        wrappers: &["uvx", "uv|poetry|pipenv|pdm|hatch|pipx|rye run"],
        other_test_runners: &[TestRunner { command: "tox|nox", with_one_of: "" }],
        static_checkers: &["ruff|mypy|pyright|black|isort|flake8|pylint"],
        launchers: &["uv|poetry"],
        installers: &["pip|pip3|poetry|uv install|sync|update"],
        toolchain: "python|pip",
        follow: Some(tox::follow),
    },
    sources: Sources {
        extensions: "py",
        script_extensions: "py",
        test_files: "/ci/*.py /checks/*.py",
        imports: Some(sources::imports),
        holds_only_tests: Some(sources::holds_only_tests),
        inline_tests: Some(sources::DOCTESTS),
        setup_files: None,
        test_syntax: Some(tests_syntax::SYNTAX),
        suppressions: tests_syntax::SUPPRESSIONS,
        shortcut_signs: tests_syntax::SIGNS,
    },
    packages: Some(Packages {
        commands: "uv|poetry|python|pytest|pip",
        manifests: "pyproject.toml requirements*.txt",
        managers: MANAGERS,
        dependency_keys: "dependency-groups",
        requirement_in_line: Some(requirements::in_line),
        install_scripts: "",
        local_sources: &["file:", "directory = ", "\n-e ", "\n."],
        registries: "pypi.org files.pythonhosted.org",
        settings: "uv.toml pyproject.toml:tool requirements.txt",
        user_settings: &[
            ("UV_DEFAULT_INDEX", ".config/uv/uv.toml"),
            ("UV_INDEX_URL", ""),
            ("PIP_INDEX_URL", ".config/pip/pip.conf"),
        ],
        credential_files: ".pypirc",
        folders: &[PackageFolder {
            path_ending: "",
            marker: "pyvenv.cfg",
            bin: Some("bin"),
            variable: Some("VIRTUAL_ENV"),
            scratch: &[],
            holds_absolute_paths: Some(holds_absolute_paths),
        }],
        leftovers: Some(requirements::LEFTOVERS),
    }),
    byproducts: Byproducts {
        names: "__pycache__/ .pytest_cache/ .hypothesis/ .tox/ .nox/ .coverage .coverage.* uv.lock *.egg-info *.pyc",
        markers: "pyvenv.cfg coverage_html_cb.js",
        stale_folders: "__pycache__/",
    },
    environment: Environment {
        inherited: "PYENV_ROOT PYENV_VERSION REQUESTS_CA_BUNDLE PIP_CERT",
        fixed: &[],
        offline: &[("UV_NO_SYNC", "1")],
        project_bins: ".venv/bin venv/bin",
        locations,
    },
    output: Output {
        readers: &[pytest::READER, unittest::READER],
        missing_module: &["No module named", "cannot import"],
        missing_runner: &[": No module named pytest"],
        missing_path: &["ERROR: file or directory not found"],
        ran_to_end: &["[100%]"],
        names_missing_file: None,
    },
};

/// Poetry would install outside the project unless told.
const POETRY_INSTALL: &str = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install";
const PIP_INSTALL: &str = "python3 -m venv .venv && .venv/bin/pip install $(printf -- '-r %s ' requirements*.txt)";

const MANAGERS: &[Manager] = &[
    Manager {
        program: "poetry",
        lock_files: "poetry.lock",
        used_when: "",
        install: POETRY_INSTALL,
        install_locked: POETRY_INSTALL,
    },
    Manager { program: "uv", lock_files: "uv.lock", used_when: "", install: "uv sync", install_locked: "uv sync" },
    Manager {
        program: "pip",
        lock_files: "",
        used_when: "requirements.txt",
        install: PIP_INSTALL,
        install_locked: PIP_INSTALL,
    },
    Manager {
        program: "uv",
        lock_files: "",
        used_when: "pyproject.toml",
        install: "uv sync",
        install_locked: "uv sync",
    },
];

/// A virtual environment's scripts and editable installs name the folder in which it was made.
fn holds_absolute_paths(inner: &Path) -> bool {
    let name = inner.file_name().unwrap_or_default().to_string_lossy();
    let is_script = inner.parent() == Some(Path::new("bin"));
    is_script || name.ends_with(".pth") || name.ends_with(".egg-link") || name.starts_with("__editable__")
}

fn locations(machine: &Machine) -> Locations {
    let named = ["PYENV_ROOT", "REQUESTS_CA_BUNDLE"].into_iter().filter_map(|variable| machine.folder(variable));
    Locations {
        toolchains: named.chain([machine.home.join(".local/share/uv/python")]).collect(),
        ..Locations::default()
    }
}
