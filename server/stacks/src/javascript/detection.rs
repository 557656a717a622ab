//! Recognises a JavaScript project, its package manager and its scripts.

use serde_json::Value;

use super::MANAGERS;
use crate::detection::{Detected, Folder, is_check_name};
use crate::packages::Manager;

fn package(folder: &Folder) -> Option<Value> {
    serde_json::from_str(folder.text("package.json").trim_start_matches('\u{feff}')).ok()
}

fn has_lock_file(folder: &Folder, manager: &Manager) -> bool {
    manager.lock_files.split(' ').any(|name| folder.inherits(name))
}

/// The one that the package declares, or else the one whose lock file is there, or else npm.
fn manager(folder: &Folder, package: &Value) -> Option<&'static Manager> {
    let declared = package["packageManager"].as_str().and_then(|name| name.split('@').next());
    let declared = MANAGERS.iter().find(|manager| Some(manager.program) == declared);
    declared.or_else(|| MANAGERS.iter().find(|manager| has_lock_file(folder, manager))).or(MANAGERS.last())
}

pub fn detect(folder: &Folder) -> Option<Detected> {
    let package = package(folder)?;
    let manager = manager(folder, &package)?;
    let program = manager.program;
    let is_monorepo = !package["workspaces"].is_null() || folder.has("pnpm-workspace.yaml");
    let has_script =
        |name: &&str| package["scripts"][name].as_str().is_some_and(|script| !script.contains("no test specified"));
    let check = match ["test", "test:unit"].into_iter().find(has_script) {
        Some("test") if program != "bun" => format!("{program} test"),
        Some(script) => format!("{program} run {script}"),
        None if is_monorepo => test_of_all_members(program).to_owned(),
        None => return None,
    };
    let install =
        if has_lock_file(folder, manager) { manager.install_locked.to_owned() } else { format!("{program} install") };
    let has_packages = is_monorepo || ["dependencies", "devDependencies"].iter().any(|key| !package[key].is_null());
    let needs_install = has_packages && !folder.inherits("node_modules");
    Detected::some("node", "package.json", check, needs_install.then_some(&install))
}

fn test_of_all_members(program: &str) -> &'static str {
    match program {
        "pnpm" => "pnpm -r test",
        "yarn" => "yarn workspaces run test",
        "bun" => "bun run --filter '*' test",
        _ => "npm test --workspaces --if-present",
    }
}

pub fn other_checks(folder: &Folder) -> Vec<String> {
    let mut checks = folder.command_if("tsconfig.json", "npx tsc --noEmit");
    if let Some(package) = package(folder)
        && let Some(manager) = manager(folder, &package)
        && let Some(scripts) = package["scripts"].as_object()
    {
        let names = scripts.keys().filter(|name| is_check_name(name));
        checks.extend(names.map(|name| format!("{} run {name}", manager.program)));
    }
    checks
}
