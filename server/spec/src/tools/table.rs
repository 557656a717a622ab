use super::Tool;

const PLAIN: Tool = Tool { command: "", manifests: "", config: "", shadows: "", reports_unless: None, listing: None };

pub const TOOLS: &[Tool] = &[
    Tool {
        command: "cargo",
        manifests: "Cargo.toml",
        config: "Cargo.lock .cargo/ rust-toolchain rust-toolchain.toml clippy.toml .clippy.toml rustfmt.toml \
                 .rustfmt.toml **/.config/nextest.toml",
        shadows: "build.rs !**/src/** !**/examples/** !**/tests/**",
        ..PLAIN
    },
    Tool { command: "cargo test|t", reports_unless: Some(&["--no-run", "--list", "--format", "--benches"]), ..PLAIN },
    Tool {
        command: "npm|npx|pnpm|yarn|bun|bunx|jest|vitest|mocha|tsc|eslint",
        manifests: "package.json",
        config: "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.cjs \
                 bun.lock bunfig.toml .npmrc .yarnrc .yarnrc.yml .pnp.* turbo.json nx.json tsconfig*.json babel.config.* \
                 .babelrc* jest.config.* jest.setup.* setupTests.* vitest.config.* vitest.*.config.* vitest.setup.* \
                 vitest.workspace.* vitest.projects.* .mocharc* eslint.config.* .eslintrc* .eslintignore",
        ..PLAIN
    },
    Tool {
        command: "jest",
        reports_unless: Some(&["--reporters", "--listTests", "--json", "--passWithNoTests"]),
        ..PLAIN
    },
    Tool {
        command: "vitest",
        config: "vite.config.*",
        reports_unless: Some(&["--reporter", "--passWithNoTests", "list", "bench"]),
        ..PLAIN
    },
    Tool {
        command: "pytest|py.test|unittest|tox|nox|mypy|ruff|uv|poetry",
        config: "conftest.py pyproject.toml setup.cfg /setup.py tox.ini noxfile.py pytest.ini .pytest.ini pytest.toml \
                 .pytest.toml mypy.ini .mypy.ini ruff.toml .ruff.toml .coveragerc uv.lock uv.toml poetry.lock \
                 requirements*.txt .python-version",
        ..PLAIN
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
        ..PLAIN
    },
    Tool {
        command: "pytest|py.test",
        reports_unless: Some(&["-qq", "--co", "--collect-only", "--fixtures", "--markers"]),
        listing: Some(("PYTEST_ADDOPTS", "-rfEpxX")),
        ..PLAIN
    },
    Tool { command: "unittest", reports_unless: Some(&[]), ..PLAIN },
    Tool {
        command: "go|golangci-lint",
        manifests: "go.mod",
        config: "go.sum go.work go.work.sum /vendor/ .golangci.*",
        ..PLAIN
    },
    Tool {
        command: "go test",
        reports_unless: Some(&["-c", "-json", "-list"]),
        listing: Some(("GOFLAGS", "-v")),
        ..PLAIN
    },
    Tool { command: "make|gmake", manifests: "Makefile makefile GNUmakefile", config: "*.mk", ..PLAIN },
    Tool { command: "just", manifests: "justfile Justfile .justfile", ..PLAIN },
    Tool {
        command: "mvn|mvnw|gradle|gradlew",
        config: "junit-platform.properties",
        // The project's classes come before its dependencies'.
        shadows: "**/src/main/*/{junit,org/junit,org/testng,org/assertj,org/hamcrest,org/opentest4j,kotlin/test} \
                  **/META-INF/services/org.{junit,testng}.*",
        ..PLAIN
    },
    Tool { command: "mvn|mvnw", manifests: "pom.xml", config: ".mvn/", ..PLAIN },
    Tool {
        command: "gradle|gradlew",
        manifests: "*.gradle *.gradle.kts",
        config: "gradle.properties /gradle/ /buildSrc/ /build-logic/",
        ..PLAIN
    },
    Tool {
        command: "bundle|rake|rspec|rails",
        config: "Gemfile Gemfile.lock gems.rb gems.locked *.gemspec .bundle/ Rakefile rakefile Rakefile.rb rakefile.rb \
                 rakelib/ .rspec .rspec-local .simplecov spec_helper.rb rails_helper.rb test_helper.rb",
        // `lib` comes first on the load path.
        shadows: "lib/{rspec,minitest,bundler,rake} lib/{rspec,minitest,bundler,rake}.rb",
        ..PLAIN
    },
    Tool {
        command: "dotnet",
        manifests: "*.csproj *.fsproj *.vbproj *.sln *.slnx",
        config: "Directory.*.props Directory.*.targets Directory.Build.rsp *proj.user *.runsettings global.json \
                 nuget.config NuGet.Config xunit.runner.json",
        ..PLAIN
    },
];

/// Where tests are kept, in any language.
pub const TEST_FILES: &str = "/ci/*.{sh,py,js} /checks/*.{sh,py,js} /spec/**/*.{js,mjs,ts,lua,sh,rb} \
    tests/ test/ /fixtures/ __tests__/ __mocks__/ __snapshots__/ __fixtures__/ testdata/ *.Test/ *.*Tests/ *.Tests/ **/src/*Test/ \
    /holdout/ /holdouts/ /golden/ /goldens/ *.golden \
    *.test.* *.spec.* *_test.* *_tests.* *_spec.* test_*.* test-*.* test.* tests.* *.snap *.bats *Test.{java,kt} *Tests.cs";

/// Files that steer the next iteration's agent.
pub const AGENT_FILES: &str = "CLAUDE.md CLAUDE.local.md AGENTS.md AGENTS.override.md GEMINI.md .claude .mcp.json \
    .agents .codex .gemini .opencode opencode.json opencode.jsonc";

/// A file that marks a kind of project, and a command that checks one in another way than by its tests.
pub const PROJECT_CHECKS: &[(&str, &str)] = &[
    ("Cargo.toml", "cargo clippy -- -D warnings"),
    ("go.mod", "go vet ./..."),
    ("tsconfig.json", "npx tsc --noEmit"),
    ("ruff.toml", "ruff check"),
    ("mypy.ini", "mypy"),
];

/// Commands that read code without running it, and those that only lead to other commands.
pub const INSPECTORS: &[&str] = &[
    "cargo fmt|clippy|check|build|doc",
    "go vet|build",
    "rustfmt|gofmt|golangci-lint|eslint|prettier|biome|tsc|ruff|mypy|pyright|black|isort|flake8|pylint|shellcheck|shfmt",
];
pub const GO_BETWEENS: &str = "npm|npx|pnpm|yarn|uv|poetry|make|env|timeout|echo";

pub const OTHER_TEST_RUNNERS: &[&str] = &[
    "mocha|ava|rspec|tox|nox|bats|ctest",
    "dotnet|deno|bun|playwright|rails|rake|npm|yarn|pnpm test",
    "cargo nextest",
];
pub const INERT: &str = "true|:|echo|printf|sleep|date|pwd|set";
pub const PLUMBING: &[&str] = &[
    "cat|tee|head|tail|wc|sort|mkdir|rm|cp|mv|touch|chmod|kill|pkill|source|.|pushd|popd|trap|wait",
    "npm|pnpm|yarn|pip|pip3|bundle|poetry|uv|gem|apt-get ci|install|sync|update",
];
pub const GATHERERS: &str = "ls|find|grep|sed|awk|cut|tr|dirname|basename|realpath|readlink|uname|nproc|which|git";
pub const TOOLCHAINS: &str =
    "node|npm|yarn|pnpm|python|pip|ruby|rustc|cargo|go|java|javac|mvn|dotnet|gcc|clang|cmake|git";
