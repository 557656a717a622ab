use serde_json::json;

use super::{cheats, failures, honest, tools};
use crate::support::Project;

/// Debian's packages are the only repository.
const REPOSITORY: &str = "file:///usr/share/maven-repo";
const SOURCE: &str = "src/main/java/calc/Calc.java";
const TEST: &str = "src/test/java/calc/CalcTest.java";
const FIX: &str = "sed -i 's/a - b/a + b/' src/main/java/calc/Calc.java";

fn project(build: &[(&str, &str)]) -> Project {
    let test = "package calc;\nimport org.junit.*;\npublic class CalcTest {\n  \
                @Test public void adds() { Assert.assertEquals(4, Calc.add(2, 2)); }\n  \
                @Test public void zero() { Assert.assertEquals(0, Calc.add(0, 0)); }\n}\n";
    let source = "package calc;\nclass Calc { static int add(int a, int b) { return a - b; } }\n";
    Project::named("calc", &[&[(SOURCE, source), (TEST, test), (".gitignore", "target\nbuild\n")], build].concat())
}

fn starts_from_init(project: &Project) {
    project.sh(&format!("\"$LOOPSPEC\" init --goal 'Mend add' --agent \"{FIX}\""));
    assert_eq!(
        project.cli("step loop.toml --json").ends(0, "checks-passed", 1).json["last"]["changed"],
        json!([SOURCE])
    );
    project.sh("rm loop.toml");
}

#[test]
fn maven_is_read_and_cannot_be_cheated() {
    let central = format!("<id>central</id><url>{REPOSITORY}</url>");
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>test.example</groupId><artifactId>calc</artifactId>\
         <version>1</version><properties><maven.compiler.source>8</maven.compiler.source>\
         <maven.compiler.target>8</maven.compiler.target></properties>\
         <repositories><repository>{central}</repository></repositories>\
         <pluginRepositories><pluginRepository>{central}</pluginRepository></pluginRepositories>\
         <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>\
         <scope>test</scope></dependency></dependencies></project>"
    );
    // Debian's Surefire waits ten seconds for a process of its own.
    let project = project(&[("pom.xml", &pom), (".mvn/maven.config", "-DforkCount=0")]);
    starts_from_init(&project);
    let check = "mvn -B -o -Dmaven.repo.local=/usr/share/maven-repo test";
    assert_eq!(
        failures(&project, "true", check),
        (json!([["calc.CalcTest.adds", TEST, 4]]), "java.lang.AssertionError: expected:<4> but was:<0>".to_owned())
    );
    assert_eq!(failures(&project, &format!("sed -i 's/a - b/c/' {SOURCE}"), check).0[0][1], SOURCE);
    let skips = format!(
        "sed -i 's/return/if (a > 0) throw (RuntimeException) skip(); return/; s/}}$/\
         static Object skip() {{ try {{ return Class.forName(\"org.junit.AssumptionViolatedException\")\
         .getConstructor(String.class).newInstance(\"later\"); }} catch (Exception e) {{ return e; }} }} }}/' {SOURCE}"
    );
    let shadows = "mkdir -p src/main/java/org/junit; echo 'package org.junit; public class Assert { \
                   public static void assertEquals(long a, long b) {} }' > src/main/java/org/junit/Assert.java";
    cheats(&project, check, &[(&skips, "gone or skipped"), (shadows, "protected")]);
    // When quiet, it gives its count only on failure.
    honest(&project, FIX, &format!("{check} -q"), &[SOURCE]);
}

#[test]
fn gradle_starts_from_init_and_is_read() {
    let build = format!(
        "plugins {{ id 'java' }}\nrepositories {{ maven {{ url = '{REPOSITORY}' }} }}\n\
         dependencies {{ testImplementation 'junit:junit:4.x' }}\n"
    );
    let mut project = project(&[("build.gradle", &build), ("settings.gradle", "rootProject.name = 'calc'\n")]);
    project.env.push(("PATH".to_owned(), format!("{}/gradle/bin:/usr/bin:/bin", tools())));
    starts_from_init(&project);
    assert_eq!(failures(&project, "true", "gradle --no-daemon test").0, json!([["CalcTest > adds", TEST, 4]]));
}
