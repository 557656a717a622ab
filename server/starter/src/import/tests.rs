use proptest::prelude::*;

use super::Import;
use crate::testing::{Project, analyse_in, seeded};
use loopspec_spec::format::Preset;
use loopspec_spec::{Analysis, Severity};

const FILES: &[(&str, &str)] = &[("ops/PROMPT.md", "Fix it."), ("TODO.md", ""), ("list.txt", ""), ("Cargo.toml", "")];

/// The spec, the unsound slots as `name:line`, and what was not carried over.
fn import(script: &str) -> (Analysis, String, String) {
    let import = Import::of(script, "ops", None, &Project(FILES)).unwrap();
    assert_eq!(import.audit.len(), 10);
    let unsound = import
        .audit
        .iter()
        .filter(|audit| !audit.sound)
        .map(|audit| format!("{}:{} ", audit.name, audit.remark.line.unwrap_or(0)));
    let left = import.not_carried.iter().map(|remark| format!("{}: {}\n", remark.line.unwrap_or(0), remark.text));
    let unsound = unsound.collect();
    let left = left.collect();
    (analyse_in(&import.draft.finish(&Project(FILES), ""), FILES), unsound, left)
}

const WHOLE: &str = r#"#!/bin/bash
here="$(cd "$(dirname "$0")" && pwd)"; ROUNDS=${1:-25}; TOOL=${TOOL:-codex}
work() {
  if [ "$TOOL" = claude ]; then claude -p < "$1"
  else timeout 20m codex exec -m gpt-5.5 --search "$(cat "$1")"; fi
}
for n in $(seq 1 "$ROUNDS"); do
  out=$(work "$here/PROMPT.md")
  npm test || continue
  grep -c . TODO.md; ./notify-phone
  git push origin "$(git branch --show-current)"
  [[ $out == *ALL_DONE* ]] && break
  sleep 3
done
"#;

#[test]
fn each_part_of_a_loop_is_carried_over_or_listed() {
    let (analysis, unsound, left) = import(&format!("\u{feff}{}", WHOLE.replace('\n', "\r\n")));
    assert!(analysis.findings.iter().all(|found| found.severity == Severity::Hint), "{:?}", analysis.findings);
    let wanted = [
        "preset = \"codex\"\nmodel = \"gpt-5.5\"",
        "max_iterations = 25\niteration_timeout = \"20m\"",
        "instructions_file = \"ops/PROMPT.md\"",
        "file = \"TODO.md\"",
        "run = \"npm test\"",
        "when = \"signal\"",
        "[[gate.actions]]\nname = \"push\"\nrun = \"git push origin HEAD\"",
        "cadence = \"3s\"",
    ];
    assert!(wanted.iter().all(|text| analysis.text.contains(text)), "{}", analysis.text);
    assert_eq!(unsound, "stop:12 state:0 guardrail:5 gate:11 budget:0 failure:0 ");
    assert!(
        ["4: another call", "5: the options `--search`", "10: `./notify-phone`"].iter().all(|text| left.contains(text)),
        "{left}"
    );
}

#[test]
fn a_one_liner_has_no_cap_and_gets_the_projects_check() {
    let (analysis, unsound, _) = import("while :; do cat ops/PROMPT.md | npx @anthropic-ai/claude-code -p; done");
    assert_eq!(analysis.spec.agent.preset.get(), Some(Preset::Claude));
    assert!(
        unsound.starts_with("stop:1 backstop:1 state:0 evaluation:0")
            && analysis.text.contains("# Assumed: from Cargo.toml.\nrun = \"cargo test\"")
    );
}

#[test]
fn commands_that_share_a_line_are_each_accounted_for() {
    let (analysis, _, left) = import("while :; do claude -p < ops/PROMPT.md; npm test && git push; ./ping; done");
    assert!(analysis.spec.gate.actions.len() == 1 && left.contains("./ping"), "{left}");
}

#[test]
fn a_mode_that_takes_an_argument_is_not_the_default() {
    let script = "if [ \"$1\" = plan ]; then P=TODO.md; else P=ops/PROMPT.md; fi; while :; do claude -p < $P; done";
    assert!(import(script).0.text.contains("instructions_file = \"ops/PROMPT.md\""));
}

#[test]
fn a_list_becomes_a_queue_and_what_is_unknown_is_not_guessed() {
    let (analysis, _, left) = import("while read -r file; do aider --yes -m \"Port $file to Rust\"; done < list.txt");
    assert_eq!(
        (analysis.spec.queue.file.text(), analysis.spec.agent.command.text()),
        (Some("list.txt"), Some("aider --yes -m \"$(cat)\""))
    );
    assert!(left.contains("splices into the prompt"));
    let (analysis, _, left) = import("for ((i = 0; i < $1; i++)); do claude --model $2 -p \"$(./prompt-of $i)\"; done");
    assert!(
        analysis.spec.agent.model.is_absent()
            && analysis.spec.goal.objective.is_none()
            && left.contains("the cap, which"),
        "{left}"
    );
    assert!(
        Import::of("claude -p hello", "", None, &Project(&[])).is_err_and(|problem| problem.contains("in no loop"))
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, ..seeded() })]

    #[test]
    fn a_damaged_script_gives_valid_toml_or_a_refusal(
        at in 0..WHOLE.len(),
        cut in 0..20usize,
        junk in "[$(){}\"'<\\\\\n é\u{1}]{0,5}",
    ) {
        let script = format!("{}{junk}{}", &WHOLE[..at], &WHOLE[(at + cut).min(WHOLE.len())..]);
        if let Ok(import) = Import::of(&script, "ops", None, &Project(FILES)) {
            let text = import.draft.finish(&Project(FILES), "");
            prop_assert!(analyse_in(&text, FILES).errors().all(|error| error.code != "syntax"), "{}", text);
        }
    }
}

#[test]
fn a_checks_folder_and_variables_are_kept_and_its_other_conditions_are_listed() {
    let script = "export DB=x; cd api; for i in 1 2 3; do claude -p 'Fix it'\n\
                  if SLOW=1 pytest && ! grep -rq TODO src; then break; fi; done";
    let (analysis, _, left) = import(script);
    assert!(
        ["run = \"cd api && SLOW=1 pytest\"", "max_iterations = 3"].iter().all(|text| analysis.text.contains(text)),
        "{}",
        analysis.text
    );
    assert!(
        ["`DB`", "folder `api`", "`grep -rq TODO src`, a condition"].iter().all(|text| left.contains(text)),
        "{left}"
    );
    let (analysis, _, left) = import("while :; do claude -p 'Show it'; if ! pytest; then break; fi; done");
    assert!(!analysis.text.contains("pytest") && left.contains("on whose failure"));
}

#[test]
fn an_act_that_is_off_or_only_for_failure_becomes_no_action() {
    let script = "PUSH=false; n=0; until npm test; do n=$((n+1)); [ $n -ge 5 ] && { git push origin wip; exit 1; }; \
        claude -p 'Fix it'; done
        $PUSH && git push; if false; then terraform destroy; fi; if [ -z \"$ok\" ]; then gh issue create; fi";
    let (analysis, _, left) = import(script);
    assert!(analysis.spec.gate.actions.is_empty() && analysis.text.contains("max_iterations = 5"), "{}", analysis.text);
    assert_eq!(left.matches("only on some condition").count(), 2, "{left}");
}

#[test]
fn a_cap_in_arithmetic_is_carried_over() {
    let backstop = |script: &str| {
        let (analysis, unsound, _) = import(&script.replace("WORK", "claude -p 'Fix it'"));
        (analysis.text.contains("max_iterations = 7"), unsound.contains("backstop"))
    };
    for script in [
        "MAX=7; i=0; while (( i < MAX )); do WORK; ((i++)); done",
        "i=0; while (( i++ < 7 )); do WORK; done",
        "MAX=${1:-7}; i=0; while :; do WORK; if (( ++i >= MAX )); then break; fi; done",
        "MAX=7; i=0; while :; do i=$((i+1)); (( MAX > 0 && i > ${MAX} )) && break; WORK; done",
    ] {
        assert_eq!(backstop(script), (true, false), "{script}");
    }
    for script in [
        "MAX=0; i=0; while :; do WORK; ((i+=1)); (( MAX > 0 && i >= MAX )) && break; done",
        "while :; do WORK || ((fails++)); (( fails >= 7 )) && break; done",
    ] {
        assert_eq!(backstop(script), (false, true), "{script}");
    }
}
