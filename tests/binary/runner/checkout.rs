//! The user's work is untouched, and the workspace starts from all of it.

use crate::support::Project;

const STATE: &str = "git status --porcelain=v2 --branch --ignored; git stash list; git diff; git diff --cached
    cat .git/config .git/HEAD; cksum .git/index .git/hooks/*; find . -path ./.git -prune -o -type f -printf '%p %T@ %m\n' | sort";

#[test]
fn files_index_stash_config_and_hooks_are_as_they_were() {
    let project = Project::new(&[("value", "0\n"), ("staged", "a\n"), ("gone", ""), (".gitignore", "secret\n")]);
    project.spec("cat staged new; ls; echo 3 > value; rm new", Project::CHECK, "");
    project.sh("echo stashed > staged; git -c user.name=t -c user.email=t@t stash -q
         echo b > staged; git add staged; echo c >> staged; echo d > new; echo s > secret; rm gone
         git config commit.gpgsign true; git config user.useConfigOnly true; git config core.autocrlf true
         for hook in pre-commit post-commit post-checkout reference-transaction post-index-change; do
           printf '#!/bin/sh\ntouch ~/hooked; exit 1' > .git/hooks/$hook; chmod +x .git/hooks/$hook
         done");
    let state = || {
        project.sh(&format!("export GIT_OPTIONAL_LOCKS=0; git() {{ command git -c core.hooksPath=/dev/null -c diff.autoRefreshIndex=false \"$@\"; }}; {STATE}"))
    };
    let before = state();
    let run = project.run();
    assert_eq!(run.ends(0, "checks-passed", 1).agent_log(1), "b\nc\nd\nfix.loop.toml\nnew\nstaged\nvalue\n");
    assert_eq!(state(), before);
    assert!(!project.home.join("hooked").exists());
    assert_eq!(
        project.sh("git for-each-ref --format='%(refname)'"),
        "refs/heads/loop/fix/1\nrefs/heads/main\nrefs/stash\n"
    );
}

#[test]
fn it_runs_with_no_commit_in_a_worktree_and_with_nested_repositories() {
    let mut project = Project::counter();
    project.sh("git worktree add -q ../linked; rm -rf ../fresh; git init -q ../fresh; echo 0 > ../fresh/value");
    for dir in ["fresh", "linked"] {
        project.dir = project.home.join(dir);
        project.sh("git init -q inner; echo 3 > inner/three");
        project.spec("cp inner/three value", Project::CHECK, "").run().ends(0, "checks-passed", 1);
    }
}

#[test]
fn a_checked_out_or_moved_branch_is_never_overwritten() {
    let project = Project::counter();
    project.spec(Project::COUNT_UP, Project::CHECK, "").step().ends(6, "", 1);
    project.sh("git worktree add -q ../look loop/fix/1");
    project.step().refuses("is checked out");
    project.sh(
        "git -C ../look -c user.name=t -c user.email=t@t commit -q --allow-empty -m Mine; git worktree remove ../look",
    );
    project.step().refuses("has been moved");
    assert_eq!(project.sh("git log -1 --format=%s loop/fix/1"), "Mine\n");
}

#[test]
fn setup_copy_expose_and_dir_shape_the_workspace() {
    let project = Project::new(&[("app/value", "0\n"), (".gitignore", ".env*\nbuilt\nlocal/\n")]);
    project.sh("echo A=1 > app/.env.test; echo B=2 > app/.env; mkdir app/local ~/data; touch app/local/a app/local/b; echo 3 > ~/data/three");
    let settings = "workspace = { dir = 'app', setup = 'echo made > built', copy = ['.env.test', 'local/a'], expose = ['~/data'] }";
    let run = project
        .spec("ls -A . local; cp ~/data/three value", &format!("test -e built; {}", Project::CHECK), settings)
        .run();
    assert_eq!(run.ends(0, "checks-passed", 1).agent_log(1), ".:\n.env.test\nbuilt\nlocal\nvalue\n\nlocal:\na\n");
    assert_eq!(run.json["last"]["changed"], serde_json::json!(["app/value"]));
    project.attempt("true", "false", "workspace.setup = 'echo no; false'").ends(5, "setup-failed", 0);
}

#[test]
fn a_baseline_that_needs_an_ignored_product_says_so() {
    let project = Project::new(&[(".gitignore", "version.sh\n")]);
    project.write("version.sh", "");
    assert!(
        project.attempt("true", "source ./version.sh", "").json["notes"][0]
            .as_str()
            .unwrap()
            .contains("lacks: version.sh")
    );
}

#[test]
fn files_are_ignored_as_git_ignores_them() {
    let project = Project::new(&[("value", "0\n"), (".gitignore", "*.{c,h}\n")]);
    project.sh("echo '*.scratch' > ~/mine; git config core.excludesFile ~/mine");
    let step = project.attempt("touch a.c a.scratch 'a.{c,h}'", Project::CHECK, "");
    assert_eq!(step.json["last"]["changed"], serde_json::json!(["a.c"]));
}
