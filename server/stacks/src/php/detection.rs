//! Recognises a PHP project, its test runner and its scripts.

use super::scripts::read_manifest;
use super::{INSTALL, settings};
use crate::detection::{Detected, Folder, is_check_name};

pub fn detect(folder: &Folder) -> Option<Detected> {
    let config = folder.first(settings::USUAL_FILES);
    let sign = folder.first(&["composer.json"]).or(config)?;
    let manifest = read_manifest(folder);
    let requires = |package: &str| ["require", "require-dev"].iter().any(|key| !manifest[key][package].is_null());
    // Without a configuration, PHPUnit must be told where the tests are.
    let tests = if config.is_some() { Some("") } else { folder.first(&["tests", "test"]) };
    let check = if !manifest["scripts"]["test"].is_null() {
        // The short form, `composer test`, loads plugins, which Composer refuses to do as root.
        "composer run test".to_owned()
    } else if requires("pestphp/pest") {
        "vendor/bin/pest".to_owned()
    } else if requires("phpunit/phpunit") {
        format!("vendor/bin/phpunit {}", tests?)
    } else if config.is_some() {
        "phpunit".to_owned()
    } else {
        return None;
    };
    let needs_install = folder.has("composer.json") && !folder.has("vendor/autoload.php");
    Detected::some("php", sign, check.trim_end(), needs_install.then_some(INSTALL))
}

pub fn other_checks(folder: &Folder) -> Vec<String> {
    let tools: [(&[&str], &str); 4] = [
        (&["phpstan.neon", "phpstan.neon.dist", "phpstan.dist.neon"], "vendor/bin/phpstan analyse"),
        (&["psalm.xml", "psalm.xml.dist"], "vendor/bin/psalm"),
        (&["phpcs.xml", "phpcs.xml.dist"], "vendor/bin/phpcs"),
        (&[".php-cs-fixer.php", ".php-cs-fixer.dist.php"], "vendor/bin/php-cs-fixer fix --dry-run"),
    ];
    let configured = tools.iter().filter(|(files, _)| folder.first(files).is_some());
    let mut checks: Vec<_> = configured.map(|(_, command)| command.to_string()).collect();
    if let Some(scripts) = read_manifest(folder)["scripts"].as_object() {
        checks.extend(scripts.keys().filter(|name| is_check_name(name)).map(|name| format!("composer run {name}")));
    }
    checks
}
