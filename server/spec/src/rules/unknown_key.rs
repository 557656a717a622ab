use super::{Rule, RuleReport, Subject};
use crate::Spec;
use crate::edit::Change;
use crate::format::{Fault, keys_of};

pub const RULE: Rule = Rule {
    code: "unknown-key",
    what: "A key that the format does not have, or that is in the wrong table.",
    why: "If it were ignored, a typo could remove a limit without anyone noticing.",
    advice: "Correct the spelling, or move the key to the table that the message names.",
    bad: "[backstop]\nmax_iterations = 10\nmax_tiem = \"2h\"",
    good: "[backstop]\nmax_iterations = 10\nmax_time = \"2h\"",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    for fault in subject.faults {
        let Fault::UnknownKey { table, name, span, meant } = fault else { continue };
        let shown: String = name.escape_debug().take(60).collect();
        let home = Spec::KEYS.iter().find(|slot| slot.kind.keys().iter().any(|key| key.name == name));
        if let Some(home) = home {
            report.error(*span, format!("`{shown}` belongs in `[{}]`: move it there", home.name));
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
    }
}
