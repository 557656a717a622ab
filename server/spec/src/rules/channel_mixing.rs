use super::commands::Role;
use super::prose::Prose;
use super::{Report, Rule, Subject};

pub const RULE: Rule = Rule {
    code: "channel-mixing",
    what: "Template syntax in the objective or the instructions, outside code spans, or a command's output spliced into the \
           agent's arguments with `$(...)`.",
    why: "Nothing is interpolated, so the agent would see the braces. Text that is spliced in counts as your own \
          instruction, whoever wrote it. `[[channels.data]]` gives it to the agent as data.",
    bad: "[channels]\ninstructions = \"Fix this ticket: {{ticket}}\"",
    good: "[channels]\ninstructions = \"Fix the ticket.\"\n\n[[channels.data]]\nname = \"ticket\"\nrun = \"gh issue view 12\"",
    check,
};

/// Substitutions that give a path or a setting, and not text. A bare `cat` gives the prompt itself.
const HARMLESS: &[&str] = &[
    "cat)",
    "cat -)",
    "(",
    "pwd",
    "date",
    "nproc",
    "which",
    "command -v",
    "dirname",
    "realpath",
    "mktemp",
    "id ",
    "uuidgen",
    "git rev-parse",
    "</dev/stdin",
];

fn check(subject: &Subject, report: &mut Report) {
    for prose in Prose::all(subject) {
        let mut start = 0;
        for (index, piece) in prose.text.split('`').enumerate() {
            if let Some(field) = template_field(piece).filter(|_| index % 2 == 0) {
                let (span, line) = prose.locate(subject.text, start + field.start..start + field.end);
                report.warning(
                    span,
                    format!("{line}nothing is interpolated here: pass the value with `[[channels.data]]`"),
                );
            }
            start += piece.len() + 1;
        }
    }
    for site in subject.sites.iter().filter(|site| matches!(site.role, Role::Agent)) {
        let splices = |word: &String| {
            word.split("$(").skip(1).any(|inner| !HARMLESS.iter().any(|start| inner.starts_with(start)))
        };
        let is_agent = |call: &&loopspec_stacks::calls::Call| call.via.is_none() && !call.words.is("test");
        if let Some(call) = site.workers().filter(is_agent).find(|call| call.words.args().iter().any(splices)) {
            let message = "this splices a command's output into the agent's orders: use `instructions_file` for your own \
                           text, and `[[channels.data]]` for the rest";
            report.warning(site.span(subject.text, &call.origin), message);
        }
    }
}

fn template_field(text: &str) -> Option<std::ops::Range<usize>> {
    let is_name =
        |name: &str| !name.trim().is_empty() && name.trim().chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    let delimited = [("${{", "}}"), ("{{", "}}"), ("${", "}"), ("<%=", "%>")].into_iter().find_map(|(open, close)| {
        text.match_indices(open).find_map(|(start, _)| {
            let name = text[start + open.len()..].split_once(close)?.0;
            (is_name(name) && !name.starts_with("LOOP_")).then(|| start..start + open.len() + name.len() + close.len())
        })
    });
    delimited.or_else(|| text.find("$ARGUMENTS").map(|start| start..start + "$ARGUMENTS".len()))
}

#[cfg(test)]
mod tests {
    use crate::testing::marks;

    #[test]
    fn fields_are_marked_outside_code() {
        for text in [
            "Do «{{ item.title }}».",
            "Do «${TASK}».",
            "Render `{{name}}` as text.",
            "Read ${LOOP_ITEM_FILE}.",
            "It costs $5 {a}.",
        ] {
            marks("channel-mixing", &format!("channels.instructions = '{text}'"));
        }
    }

    #[test]
    fn spliced_output_is_marked_and_the_prompt_itself_is_not() {
        for command in [
            "«claude -p \"$(gh issue view 1)\"»",
            "aider --message \"$(cat)\"",
            "agent --dir $(pwd)",
            "echo $(cat n) > m",
        ] {
            marks("channel-mixing", &format!("agent.command = '{command}'"));
        }
    }
}
