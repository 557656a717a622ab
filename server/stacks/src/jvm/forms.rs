//! The ways of calling these tools that matter in a loop. [`Form`] explains the columns.

use crate::forms::Effect::*;
use crate::forms::Form;
use crate::forms::Remedy::*;

const MAVEN: &str = "mvn|mvnw";
const GRADLE: &str = "gradle|gradlew";

#[rustfmt::skip]
pub const FORMS: &[Form] = &[
    Form(IgnoresFailure, MAVEN, "-Dmaven.test.failure.ignore -DtestFailureIgnore --fail-never -fn", "", Drop),
    Form(IgnoresFailure, GRADLE, "-PignoreFailures -DignoreFailures -Dtest.ignoreFailures", "", Drop),
    Form(IgnoresFailure, "pmd", "--no-fail-on-violation", "", Drop),
    Form(IgnoresFailure, MAVEN, "-Dsurefire.testFailureIgnore -Dcheckstyle.failOnViolation=false -Dspotbugs.failOnError=false -Dpmd.failOnViolation=false", "", Drop),
    Form(SkipsTests, MAVEN, "-DskipTests -Dmaven.test.skip -Dmaven.test.skip.exec", "", Drop),
    Form(SkipsTests, GRADLE, "-x=test -x=check --exclude-task=test --dry-run -m", "", Drop),
    Form(Rewrites, MAVEN, "spotless:apply", "", Swap("spotless:check")),
    Form(Rewrites, MAVEN, "formatter:format java-formatter:format fmt:format license:format spring-javaformat:apply", "", Unknown),
    Form(Rewrites, GRADLE, "spotlessApply", "", Swap("spotlessCheck")),
    Form(Rewrites, GRADLE, "ktlintFormat", "", Swap("ktlintCheck")),
    Form(Rewrites, "ktlint", "-F --format", "", Drop),
    Form(Rewrites, "google-java-format", "-i -r --replace", "", Unknown),
    Form(Rewrites, "sbt", "scalafmt scalafmtAll scalafmtSbt scalafixAll", "--check", Unknown),
    Form(Rewrites, MAVEN, "sortpom:sort impsort:sort ktlint:format prettier:write rewrite:run", "", Unknown),
    Form(Rewrites, GRADLE, "ktfmtFormat formatKotlin format googleJavaFormat apiDump lintFix rewriteRun --auto-correct", "", Unknown),
    Form(Waits, MAVEN, "spring-boot:run quarkus:dev jetty:run", "", Unknown),
    Form(Waits, GRADLE, "--continuous -t --debug-jvm", "", Drop),
    Form(Waits, GRADLE, "bootRun quarkusDev", "", Unknown),
    Form(Waits, "allure open", "", "", Unknown),
    Form(Waits, "sbt", "~test ~compile ~run ~testQuick ~reStart console", "", Unknown),
    Form(Waits, MAVEN, "mn:run liberty:dev liberty:run tomcat7:run site:run wildfly:run cargo:run -Dmaven.surefire.debug", "", Unknown),
    Form(Waits, GRADLE, "appRun jsBrowserDevelopmentRun jsBrowserRun libertyDev", "", Unknown),
    Form(Acts("publish"), "jreleaser full-release|release|deploy|publish", "", "", Unknown),
    Form(Acts("publish"), "sbt", "ci-release sonatypeRelease sonatypeBundleRelease", "", Unknown),
    Form(Acts("publish"), MAVEN, "release:prepare deploy:deploy deploy:deploy-file nexus-staging:release nexus-staging:deploy docker:push scm-publish:publish-scm jreleaser:full-release", "-DdryRun", Unknown),
    Form(Acts("publish"), GRADLE, "jib uploadArchives bintrayUpload artifactoryPublish closeAndReleaseRepository closeAndReleaseStagingRepositories closeAndReleaseSonatypeStagingRepository jreleaserFullRelease jreleaserDeploy dockerPush githubRelease gitPublishPush", "-m", Unknown),
    Form(Acts("deploy"), MAVEN, "deploy release:perform site-deploy jib:build", "-Dmaven.deploy.skip", Unknown),
];
