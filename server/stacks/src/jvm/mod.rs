//! Java and Kotlin, with Maven and Gradle.

mod forms;
mod gradle;
mod maven;

use crate::stack::*;

pub static STACK: Stack = Stack {
    name: "jvm",
    detect: &[detect_maven, detect_gradle],
    new_project: None,
    other_checks: |_| Vec::new(),
    commands: Commands {
        tools: &[
            Tool {
                command: "mvn|mvnw|gradle|gradlew",
                config: "junit-platform.properties",
                // The project's classes come before its dependencies'.
                shadows: "**/src/main/*/{junit,org/junit,org/testng,org/assertj,org/hamcrest,org/opentest4j,kotlin/test} \
                  **/META-INF/services/org.{junit,testng}.*",
                ..Tool::PLAIN
            },
            Tool { command: "mvn|mvnw", manifests: "pom.xml", config: ".mvn/", ..Tool::PLAIN },
            Tool {
                command: "gradle|gradlew",
                manifests: "*.gradle *.gradle.kts",
                config: "gradle.properties /gradle/ /buildSrc/ /build-logic/",
                ..Tool::PLAIN
            },
        ],
        forms: forms::FORMS,
        interpreters: &[],
        wrappers: &[],
        other_test_runners: &[TestRunner {
            command: "mvn|mvnw|gradle|gradlew",
            with_one_of: "test check verify build package install",
        }],
        static_checkers: &[],
        launchers: &[],
        installers: &[],
        toolchain: "java|javac|mvn",
        follow: None,
    },
    sources: Sources {
        extensions: "java kt",
        script_extensions: "",
        test_files: "**/src/*Test/ *Test.{java,kt}",
        imports: None,
        holds_only_tests: None,
        inline_tests: None,
        setup_files: None,
        test_syntax: None,
        suppressions: r"@Suppress(?:Warnings|FBWarnings)?\([^\r\n]*\)|// *(?:NOPMD|NOSONAR|CHECKSTYLE:OFF)[^\r\n]*",
        shortcut_signs: &[(Sign::DetectsTests, r#""org\.junit"#)],
    },
    packages: None,
    byproducts: Byproducts { names: ".gradle/", markers: "", stale_folders: "" },
    environment: Environment { inherited: "JAVA_HOME", fixed: &[], offline: &[], project_bins: "", locations },
    output: Output {
        readers: &[maven::READER, gradle::READER],
        missing_module: &[],
        missing_runner: &[],
        missing_path: &[],
        ran_to_end: &[],
        names_missing_file: None,
    },
};

/// Maven and Gradle fetch some plugins only when the tests first run, and the tests may well fail then.
fn detect_maven(folder: &Folder) -> Option<Detected> {
    let program = if folder.has("mvnw") { "./mvnw" } else { "mvn" };
    Detected::some(
        "maven",
        folder.first(&["pom.xml"])?,
        format!("{program} -B -o test"),
        Some(&format!("{{ {program} -B test || true; }}")),
    )
}

fn detect_gradle(folder: &Folder) -> Option<Detected> {
    let sign = folder.first(&["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"])?;
    let program = if folder.has("gradlew") { "./gradlew --no-daemon" } else { "gradle --no-daemon" };
    Detected::some("gradle", sign, format!("{program} --offline test"), Some(&format!("{{ {program} test || true; }}")))
}

/// Java ignores `HOME`, so the tools are told where their caches are.
fn locations(machine: &Machine) -> Locations {
    let maven = Cache::new("mvn|mvnw", machine.home.join(".m2/repository"), "maven", &[""]);
    let gradle = Cache::new("gradle|gradlew", machine.home.join(".gradle"), "gradle", &[]);
    Locations {
        caches: vec![
            Cache { pointer: Some(("MAVEN_OPTS", "-Dmaven.repo.local=")), ..maven },
            Cache::new("mvnw", machine.home.join(".m2/wrapper"), "maven-wrapper", &[""]),
            Cache { pointer: Some(("GRADLE_USER_HOME", "")), ..gradle },
        ],
        toolchains: Vec::from_iter(machine.folder("JAVA_HOME")),
        ..Locations::default()
    }
}
