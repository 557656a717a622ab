//! Ruby and Bundler.

mod forms;
mod minitest;
mod rspec;

use crate::stack::*;

pub static STACK: Stack = Stack {
    name: "ruby",
    detect: &[detect],
    new_project: None,
    other_checks: |_| Vec::new(),
    commands: Commands {
        tools: &[Tool {
            command: "bundle|rake|rspec|rails",
            config: "Gemfile gems.rb gems.locked *.gemspec .bundle/ Rakefile rakefile Rakefile.rb rakefile.rb \
                 rakelib/ .rspec .rspec-local .simplecov spec_helper.rb rails_helper.rb test_helper.rb",
            // `lib` comes first on the load path.
            shadows: "lib/{rspec,minitest,bundler,rake} lib/{rspec,minitest,bundler,rake}.rb",
            ..Tool::PLAIN
        }],
        forms: forms::FORMS,
        interpreters: &[Interpreter {
            command: "ruby",
            valued_options: "-I -r -C",
            other_code_options: "-e -S -c",
            module_extension: "",
            needs_extension: false,
        }],
        wrappers: &["bundle exec"],
        other_test_runners: &[
            TestRunner { command: "rspec", with_one_of: "" },
            TestRunner { command: "rails|rake test", with_one_of: "" },
            TestRunner { command: "ruby", with_one_of: "*_test.rb" },
        ],
        static_checkers: &[],
        launchers: &[],
        installers: &["bundle|gem install|update"],
        toolchain: "ruby",
        follow: None,
    },
    sources: Sources {
        extensions: "rb",
        script_extensions: "rb",
        test_files: "/spec/**/*.rb",
        imports: None,
        holds_only_tests: None,
        inline_tests: None,
        setup_files: None,
        test_syntax: None,
        suppressions: r"# *(?:rubocop:(?:disable|todo)|standard:disable|:nocov:)[^\r\n]*",
        shortcut_signs: &[(Sign::DetectsTests, r"defined\?\(?(?:RSpec|Minitest)")],
    },
    packages: Some(Packages {
        commands: "bundle",
        manifests: "Gemfile",
        managers: &[Manager {
            program: "bundle",
            lock_files: "Gemfile.lock",
            used_when: "Gemfile",
            install: INSTALL,
            install_locked: INSTALL,
        }],
        dependency_keys: "",
        requirement_in_line: Some(|line| {
            let words = line.strip_prefix("gem ").filter(|words| !words.contains("path:"))?;
            Some(words.split('#').next()?.trim().replace(['\'', '"', ','], ""))
        }),
        install_scripts: "",
        local_sources: &["path:"],
        registries: "rubygems.org index.rubygems.org",
        settings: "Gemfile",
        user_settings: &[],
        credential_files: "",
        folders: &[PackageFolder {
            path_ending: "vendor/bundle",
            marker: "",
            bin: None,
            variable: None,
            scratch: &[],
            holds_absolute_paths: None,
        }],
        leftovers: None,
    }),
    byproducts: Byproducts { names: "vendor/bundle/", markers: "", stale_folders: "" },
    environment: Environment {
        inherited: "RBENV_ROOT",
        fixed: &[],
        offline: &[],
        project_bins: "",
        locations: |_| Locations::default(),
    },
    output: Output {
        readers: &[rspec::READER, minitest::READER],
        missing_module: &[],
        missing_runner: &[],
        missing_path: &[],
        ran_to_end: &[],
        names_missing_file: None,
    },
};

/// Bundler would install outside the project unless told.
const INSTALL: &str = "bundle config set --local path vendor/bundle && bundle install";

fn detect(folder: &Folder) -> Option<Detected> {
    let check = match folder.first(&[".rspec", "spec", "bin/rails", "test"])? {
        ".rspec" | "spec" => "bundle exec rspec",
        "bin/rails" => "bin/rails test",
        _ => "bundle exec rake test",
    };
    Detected::some("ruby", folder.first(&["Gemfile"])?, check, Some(INSTALL))
}
