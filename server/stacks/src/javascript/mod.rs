//! JavaScript and TypeScript, with Node, Bun and their package managers.

mod bun;
mod detection;
mod forms;
mod jest;
mod mocha;
mod node;
mod scripts;
mod sources;
mod tests_syntax;
mod vitest;

use crate::stack::*;

pub static STACK: Stack = Stack {
    name: "javascript",
    detect: &[detection::detect],
    new_project: Some(("JavaScript TypeScript Node npm React Express", "npm test")),
    other_checks: detection::other_checks,
    commands: Commands {
        tools: &[
            Tool {
                command: "npm|npx|pnpm|yarn|bun|bunx|jest|vitest|mocha|tsc|eslint|prettier|biome|ava|xo",
                manifests: "package.json",
                config: "pnpm-workspace.yaml .pnpmfile.cjs \
                 bunfig.toml .npmrc .yarnrc .yarnrc.yml .pnp.* turbo.json nx.json tsconfig*.json babel.config.* \
                 .babelrc* jest.config.* jest.setup.* setupTests.* vitest.config.* vitest.*.config.* vitest.setup.* \
                 vitest.workspace.* vitest.projects.* .mocharc* eslint.config.* .eslintrc* .eslintignore \
                     .prettierrc* prettier.config.* biome.json* ava.config.* xo.config.* .nycrc* .c8rc* .taprc",
                ..Tool::PLAIN
            },
            Tool {
                command: "jest",
                reports_unless: Some(&["--reporters", "--listTests", "--json", "--passWithNoTests"]),
                ..Tool::PLAIN
            },
            Tool {
                command: "vitest",
                config: "vite.config.*",
                reports_unless: Some(&["--reporter", "--passWithNoTests", "list", "bench"]),
                ..Tool::PLAIN
            },
            Tool {
                command: "mocha|_mocha",
                reports_unless: Some(&["-V", "--list-reporters", "--list-interfaces"]),
                has_unknown_reporter: Some(mocha::has_unknown_reporter),
                ..Tool::PLAIN
            },
            Tool { command: "tape", reports_unless: Some(&[]), ..Tool::PLAIN },
        ],
        forms: forms::FORMS,
        interpreters: &[
            Interpreter {
                command: "bun run",
                valued_options: VALUED_OPTIONS,
                other_code_options: "",
                module_extension: "",
                needs_extension: true,
            },
            Interpreter {
                command: "deno run",
                valued_options: VALUED_OPTIONS,
                other_code_options: "",
                module_extension: "",
                needs_extension: false,
            },
            Interpreter {
                command: "bun",
                valued_options: VALUED_OPTIONS,
                other_code_options: "-e -p --eval --print",
                module_extension: "",
                needs_extension: true,
            },
            Interpreter {
                command: "node|tsx|ts-node",
                valued_options: VALUED_OPTIONS,
                other_code_options: "-e -p --eval --print --test --check --run",
                module_extension: "",
                needs_extension: false,
            },
        ],
        wrappers: &["npx|bunx|pnpx|corepack|cross-env|env-cmd|c8|nyc", "bun x", "npm|pnpm|yarn exec|dlx"],
        other_test_runners: &[
            TestRunner { command: "ava", with_one_of: "" },
            TestRunner { command: "deno|bun|playwright|npm|yarn|pnpm test", with_one_of: "" },
            TestRunner { command: "node", with_one_of: "--test" },
        ],
        static_checkers: &["eslint|prettier|biome|tsc"],
        launchers: &["npm|npx|pnpm|yarn"],
        installers: &["npm|pnpm|yarn ci|install|update"],
        toolchain: "node|npm|yarn|pnpm",
        follow: Some(scripts::follow),
    },
    sources: Sources {
        extensions: "js mjs cjs jsx ts mts cts tsx",
        script_extensions: "js mjs cjs ts mts tsx",
        test_files: "/ci/*.js /checks/*.js /spec/**/*.{js,mjs,ts} __tests__/ __mocks__/ __snapshots__/ __fixtures__/",
        imports: Some(sources::imports),
        holds_only_tests: Some(|source| !source.contains("export")),
        inline_tests: None,
        setup_files: Some(sources::setup_files),
        test_syntax: Some(tests_syntax::SYNTAX),
        suppressions: tests_syntax::SUPPRESSIONS,
        shortcut_signs: tests_syntax::SIGNS,
    },
    packages: Some(Packages {
        commands: "npm|npx|pnpm|yarn|bun|node",
        manifests: "package.json",
        managers: MANAGERS,
        dependency_keys: "overrides resolutions",
        requirement_in_line: None,
        install_scripts: "preinstall install postinstall preprepare prepare postprepare prepublish prepublishOnly \
                          prepack postpack publish postpublish preversion version postversion",
        local_sources: &["file:", "link:", "portal:", "\"link\": true"],
        registries: "registry.npmjs.org registry.yarnpkg.com",
        settings: ".npmrc .yarnrc .yarnrc.yml bunfig.toml",
        user_settings: &[("npm_config_registry", ".npmrc"), ("NPM_CONFIG_REGISTRY", "")],
        credential_files: ".npmrc .dev.vars",
        folders: &[PackageFolder {
            path_ending: "node_modules",
            marker: "",
            bin: Some(".bin"),
            variable: None,
            scratch: &[".vite", ".vite-temp", ".vitest-cache", ".cache", ".tmp"],
            holds_absolute_paths: None,
        }],
        leftovers: None,
    }),
    byproducts: Byproducts {
        names: "node_modules/ .nyc_output/ .turbo/ .eslintcache *.tsbuildinfo",
        markers: "lcov-report coverage-final.json",
        stale_folders: "",
    },
    environment: Environment {
        inherited: "NVM_DIR VOLTA_HOME NODE_EXTRA_CA_CERTS",
        fixed: &[],
        offline: &[("npm_config_offline", "true"), ("npm_config_manage_package_manager_versions", "false")],
        project_bins: "",
        locations,
    },
    output: Output {
        readers: &[jest::READER, vitest::READER, node::READER, bun::READER, mocha::READER],
        missing_module: &["Cannot find", "Failed to resolve", "Failed to load"],
        missing_runner: &[],
        missing_path: &[],
        ran_to_end: &[],
        names_missing_file: None,
    },
};

const MANAGERS: &[Manager] = &[
    Manager {
        program: "pnpm",
        lock_files: "pnpm-lock.yaml",
        used_when: "",
        install: "pnpm install --no-frozen-lockfile",
        install_locked: "pnpm install --frozen-lockfile",
    },
    Manager {
        program: "yarn",
        lock_files: "yarn.lock",
        used_when: "",
        install: "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install",
        install_locked: "yarn install",
    },
    Manager {
        program: "bun",
        lock_files: "bun.lock bun.lockb",
        used_when: "",
        install: "bun install",
        install_locked: "bun install",
    },
    Manager {
        program: "npm",
        lock_files: "package-lock.json npm-shrinkwrap.json",
        used_when: "package.json",
        install: "npm install --no-audit --no-fund",
        install_locked: "npm ci",
    },
];

const VALUED_OPTIONS: &str = "-r --require --import --loader --experimental-loader -C --conditions --env-file \
                              --tsconfig -P --project --config -c --preload --import-map";

fn locations(machine: &Machine) -> Locations {
    let downloaded = [".cache/node/corepack", ".cache/ms-playwright"].map(|path| machine.home.join(path));
    Locations {
        caches: vec![Cache::new("yarn", machine.home.join(".yarn/berry"), "yarn", &["cache"])],
        toolchains: downloaded.into_iter().chain(machine.folder("NODE_EXTRA_CA_CERTS")).collect(),
        ..Locations::default()
    }
}
