use super::{Rule, RuleReport, Subject};
use crate::edit::Change;
use crate::format::{Fault, keys_of};
use crate::syntax::{EntryKind, Layout};
use crate::{Span, Spec};

pub const RULE: Rule = Rule {
    code: "unknown-key",
    what: "A key that the format does not have, or that is in the wrong table.",
    why: "If it were ignored, a typo could remove a limit without anyone noticing.",
    advice: "Correct the spelling, or move the key to the table that the message names.",
    bad: "[backstop]\nmax_iterations = 10\nmax_tiem = \"2h\"",
    good: "[backstop]\nmax_iterations = 10\nmax_time = \"2h\"",
    check,
};

/// What people type, and the key that means it in some tables.
const SYNONYMS: &[(&str, &str)] = &[("command", "run"), ("cmd", "run"), ("run", "command"), ("cmd", "command")];

/// Moves the pair whose key is at `key` to the table `home`, unless that has such a key already.
fn moving(subject: &Subject, key: Span, home: &str, name: &str) -> Option<Vec<Change>> {
    let layout = Layout::new(subject.text);
    let is_taken = (0..layout.entries.len()).any(|index| layout.path(subject.text, Some(index)) == [home, name]);
    let entry = layout.entries.iter().find(|entry| entry.kind == EntryKind::Pair && entry.keys.last() == Some(&key))?;
    let pair = subject.text[key.start()..entry.span.end()].to_owned();
    let addition = match subject.spec.span_of(home) {
        Some(table) => Change::AddPair { table, pair },
        None => Change::Append(format!("[{home}]\n{pair}\n")),
    };
    (!is_taken).then(|| vec![Change::Remove(entry.span), addition])
}

fn check(subject: &Subject, report: &mut RuleReport) {
    for fault in subject.faults {
        let Fault::UnknownKey { table, name, span, meant } = fault else { continue };
        let shown: String = name.escape_debug().take(60).collect();
        let home = Spec::KEYS.iter().find(|slot| slot.kind.keys().iter().any(|key| key.name == name));
        let synonym =
            SYNONYMS.iter().find(|(typed, key)| typed == name && keys_of(table).iter().any(|own| own.name == *key));
        if report.is_full() {
            return;
        }
        if let Some((_, key)) = synonym {
            let rename = vec![Change::Replace(*span, (*key).to_owned())];
            report
                .error(*span, format!("unknown key `{shown}`: did you mean `{key}`?"))
                .suggest(format!("Rename to `{key}`"), rename);
        } else if let Some(home) = home {
            let finding = report.error(*span, format!("`{shown}` belongs in `[{}]`: move it there", home.name));
            if let Some(changes) = moving(subject, *span, home.name, name) {
                finding.suggest(format!("Move it to `[{}]`", home.name), changes);
            }
        } else if let Some(meant) = meant {
            let normalised = name.to_lowercase().replace('-', "_");
            let is_surely_a_typo = name.len() < 64 && strsim::osa_distance(&normalised, meant.name) <= 1;
            let rename = vec![Change::Replace(*span, meant.name.to_owned())];
            let finding = report.error(*span, format!("unknown key `{shown}`: did you mean `{}`?", meant.name));
            finding.fix_if(is_surely_a_typo, format!("Rename to `{}`", meant.name), rename);
        } else {
            let known: Vec<_> = keys_of(table).iter().map(|key| key.name).collect();
            report.error(*span, format!("unknown key `{shown}`: the keys here are {}", known.join(", ")));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{SOUND, analyse, codes, fixed, marks};

    #[test]
    fn a_typo_gets_one_finding_and_is_renamed() {
        for (right, wrong) in
            [("max_iterations", "max_iteration"), ("max_iterations", "Max-Iterations"), ("[goal", "[goals")]
        {
            let text = SOUND.replace(right, wrong);
            assert_eq!(codes(&text), ["unknown-key"]);
            assert_eq!(fixed("unknown-key", &text), SOUND);
        }
    }

    #[test]
    fn a_mere_likeness_is_never_renamed_unasked() {
        assert!(analyse(&SOUND.replace("[backstop]", "[backstop]\nmax_turns = 30")).fix_all(&crate::NoFiles).is_none());
    }

    #[test]
    fn any_spelling_is_marked_on_the_key() {
        marks("unknown-key", "backstop.«max_tiem» = '1h'");
        marks("unknown-key", "evaluation = { checks = [{ run = 'x', «timout» = '1m' }] }");
    }

    #[test]
    fn a_key_in_the_wrong_table_is_sent_home() {
        let analysis = analyse(&format!("{SOUND}max_time = '1h'"));
        assert_eq!(analysis.errors().next().unwrap().message, "`max_time` belongs in `[backstop]`: move it there");
        let moved = crate::edit::apply(&analysis.text, &analysis.edits(&analysis.errors().next().unwrap().fixes[0]));
        assert!(codes(&moved).is_empty() && analyse(&moved).spec.backstop.max_time.is_some(), "{moved}");
        let misnamed = analyse(&SOUND.replace("run =", "command ="));
        assert!(misnamed.errors().any(|error| error.message.ends_with("did you mean `run`?")));
    }
}
