//! PHP and Composer.

mod detection;
mod forms;
mod phpunit;
mod scripts;
mod settings;

use crate::stack::*;

pub static STACK: Stack = Stack {
    name: "php",
    detect: &[detection::detect],
    new_project: None,
    other_checks: detection::other_checks,
    commands: Commands {
        tools: &[
            Tool { command: TOOLS, manifests: "composer.json", ..Tool::PLAIN },
            // A row of its own, as these files count in a project without Composer too.
            Tool {
                command: TOOLS,
                // Not every `vendor/` holds packages: Laravel keeps a project's own views in one.
                config: "phpunit.xml phpunit.xml.dist phpunit.dist.xml Pest.php phpstan*.neon phpstan*.neon.dist \
                         psalm*.xml psalm.xml.dist phpcs.xml* .phpcs.xml* .php-cs-fixer*.php pint.json rector.php \
                         /vendor/ **/vendor/autoload.php **/vendor/{bin,composer,phpunit,pestphp}/",
                ..Tool::PLAIN
            },
            Tool {
                command: "phpunit",
                reports_unless: Some(&[
                    "--printer",
                    "--no-output",
                    "--no-results",
                    "--teamcity",
                    "--list-tests",
                    "--list-tests-xml",
                    "--list-groups",
                    "--list-suites",
                    "--warm-coverage-cache",
                ]),
                has_unknown_reporter: Some(settings::has_own_printer),
                ..Tool::PLAIN
            },
        ],
        forms: forms::FORMS,
        interpreters: &[Interpreter {
            command: "php",
            valued_options: "-d -c",
            other_code_options: "-r -l -S",
            module_extension: "",
            needs_extension: false,
        }],
        wrappers: &["composer exec"],
        other_test_runners: &[
            TestRunner { command: "pest|paratest|behat|simple-phpunit", with_one_of: "" },
            TestRunner { command: "codecept|phpspec run", with_one_of: "" },
            TestRunner { command: "artisan test", with_one_of: "" },
        ],
        static_checkers: &["phpstan|psalm|phpcs|php-cs-fixer|pint|parallel-lint", "composer validate"],
        launchers: &["composer"],
        installers: &["composer install|update|dump-autoload|dumpautoload"],
        toolchain: "php|composer",
        follow: Some(scripts::follow),
    },
    sources: Sources {
        extensions: "php",
        script_extensions: "php",
        test_files: "*Test.php *.phpt /spec/**/*Spec.php",
        imports: None,
        holds_only_tests: None,
        inline_tests: None,
        setup_files: Some(settings::setup_files),
        test_syntax: None,
        suppressions: r"// *(?:@phpstan-ignore|phpcs:(?:ignore|disable)|@codeCoverageIgnore)[^\r\n]*|/\*\*? *@(?:phpstan-ignore|psalm-suppress)[^\r\n]*?\*/",
        shortcut_signs: &[(Sign::DetectsTests, r"PHPUNIT_COMPOSER_INSTALL")],
    },
    packages: Some(Packages {
        commands: "composer",
        manifests: "composer.json",
        managers: &[Manager {
            program: "composer",
            lock_files: "composer.lock",
            used_when: "composer.json",
            // `update` raises every version, so it is only for a lock file that lacks a package, which `install` refuses.
            install: "{ composer install || composer update; }",
            install_locked: INSTALL,
        }],
        dependency_keys: "require require-dev",
        requirement_in_line: None,
        install_scripts: "pre-install-cmd post-install-cmd pre-update-cmd post-update-cmd pre-autoload-dump post-autoload-dump",
        local_sources: &["\"type\": \"path\""],
        // Packagist holds only the index. The archives come from GitHub.
        registries: "repo.packagist.org api.github.com codeload.github.com",
        settings: "",
        user_settings: &[],
        credential_files: "",
        folders: &[PackageFolder {
            path_ending: "",
            marker: VENDOR_MARKER,
            bin: Some("bin"),
            variable: None,
            scratch: &[],
            holds_absolute_paths: None,
        }],
        leftovers: None,
    }),
    byproducts: Byproducts {
        names: "composer.lock .phpunit.result.cache .phpunit.cache/ .php-cs-fixer.cache .phpcs-cache",
        markers: VENDOR_MARKER,
        stale_folders: "",
    },
    environment: Environment {
        inherited: "PHPRC PHP_INI_SCAN_DIR PHPENV_ROOT XDEBUG_MODE COMPOSER_ALLOW_SUPERUSER",
        fixed: &[("COMPOSER_NO_INTERACTION", "1")],
        offline: &[("COMPOSER_DISABLE_NETWORK", "1")],
        project_bins: "",
        locations,
    },
    output: Output {
        readers: &[phpunit::READER],
        missing_module: &["Failed opening required"],
        missing_runner: &[],
        missing_path: &["Cannot open file \""],
        ran_to_end: &[],
        names_missing_file: None,
    },
};

const TOOLS: &str = "composer|phpunit|pest|paratest|artisan|phpstan|psalm|phpcs|php-cs-fixer|pint|rector";
const INSTALL: &str = "composer install";

/// Composer's `vendor/` is known by this file in it, as Go and Ruby have folders of the same name.
const VENDOR_MARKER: &str = "composer/autoload_real.php";

fn locations(machine: &Machine) -> Locations {
    let downloads = machine.folder_or("COMPOSER_CACHE_DIR", ".cache/composer");
    let cache = Cache::new("composer", downloads, "composer", &[]);
    Locations {
        caches: vec![Cache { pointer: Some(("COMPOSER_CACHE_DIR", "")), ..cache }],
        toolchains: ["PHPRC", "PHP_INI_SCAN_DIR", "PHPENV_ROOT"]
            .iter()
            .filter_map(|name| machine.folder(name))
            .collect(),
        ..Locations::default()
    }
}
