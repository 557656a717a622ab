use super::commands::Role;
use super::prose::Prose;
use super::{Rule, RuleReport, Subject};

pub const RULE: Rule = Rule {
    code: "channel-mixing",
    what: "A template field such as `{{name}}` in the objective or the instructions (outside code spans), or `$(...)` \
           in the agent's arguments.",
    why: "loopspec does not fill in template fields, so the agent would see the braces. And the agent takes the output \
          of `$(...)` for your own instructions, whoever wrote it.",
    advice: "Pass the text with `[[channels.data]]`, which shows it to the agent as data. Use `instructions_file` for \
             text that you wrote.",
    bad: "[channels]\ninstructions = \"Fix this ticket: {{ticket}}\"",
    good: "[channels]\ninstructions = \"Fix the ticket.\"\n\n\
           [[channels.data]]\nname = \"ticket\"\nrun = \"gh issue view 12\"",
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

fn check(subject: &Subject, report: &mut RuleReport) {
    for prose in Prose::all(subject) {
        let mut start = 0;
        for (index, piece) in prose.text.split('`').enumerate() {
            let is_code_span = index % 2 == 1;
            if !is_code_span && let Some(field) = template_field(piece) {
                let (span, line) = prose.locate(subject.text, start + field.start..start + field.end);
                let message = "loopspec does not fill in template fields: pass the value with `[[channels.data]]`";
                report.warning(span, format!("{line}{message}"));
            }
            start += piece.len() + 1;
        }
    }
    for command in subject.commands.iter().filter(|command| matches!(command.role, Role::Agent)) {
        let splices = |word: &String| {
            word.split("$(").skip(1).any(|inner| !HARMLESS.iter().any(|start| inner.starts_with(start)))
        };
        let is_agent = |call: &&loopspec_stacks::calls::Call| call.via.is_none() && !call.words.is("test");
        if let Some(call) = command.working_steps().filter(is_agent).find(|call| call.words.args().iter().any(splices))
        {
            let message = "the agent takes this `$(...)` output for your own instructions: pass it with \
                           `[[channels.data]]`, or `instructions_file` if you wrote it";
            report.warning(command.span(subject.text, &call.origin), message);
        }
    }
}

/// Where the first field such as `{{name}}` or `${NAME}` is.
fn template_field(text: &str) -> Option<std::ops::Range<usize>> {
    let is_name =
        |name: &str| !name.trim().is_empty() && name.trim().chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    for (open, close) in [("${{", "}}"), ("{{", "}}"), ("${", "}"), ("<%=", "%>")] {
        for (start, _) in text.match_indices(open) {
            let Some((name, _)) = text[start + open.len()..].split_once(close) else { break };
            // The agent can read the `LOOP_` variables from its own environment.
            if is_name(name) && !name.starts_with("LOOP_") {
                return Some(start..start + open.len() + name.len() + close.len());
            }
        }
    }
    let start = text.find("$ARGUMENTS")?;
    Some(start..start + "$ARGUMENTS".len())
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
