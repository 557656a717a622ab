//! Follows Composer into the scripts of `composer.json`, and `php` into the tool that it is given.

use loopspec_shell::{Words, quote};
use serde_json::Value;

use crate::calls::{Followed, script_operand};
use crate::detection::Folder;
use crate::{Files, join};

/// A script of the same name does not hide these.
const OWN_COMMANDS: &str = "composer install|update|require|remove|validate|audit|outdated|show|dump-autoload";

pub fn read_manifest(folder: &Folder) -> Value {
    serde_json::from_str(&folder.text("composer.json")).unwrap_or_default()
}

pub fn follow(words: &Words, dir: &str, files: &dyn Files) -> Option<Followed> {
    if words.is("php") {
        return Some(Followed::call(tool_call(words)?, dir));
    }
    if let Some(name) = words.program().strip_suffix(".phar") {
        return Some(Followed::call(Words([&[name.to_owned()], words.args()].concat()), dir));
    }
    if words.is("composer") && !words.is(OWN_COMMANDS) { script(words, dir, files) } else { None }
}

/// The tool in `php vendor/bin/phpunit` or `php artisan test`, with its arguments.
fn tool_call(words: &Words) -> Option<Words> {
    let path = script_operand(words)?;
    let is_tool = path.contains("vendor/bin/") || path.ends_with(".phar") || path == "artisan" || path == "bin/phpunit";
    let start = words.0.iter().position(|word| word == path)?;
    is_tool.then(|| words.from(start))
}

fn script(words: &Words, dir: &str, files: &dyn Files) -> Option<Followed> {
    let dir = join(dir, words.value_of(&["--working-dir", "-d"]).unwrap_or("."))?;
    let is_value = |at: usize| ["--working-dir", "-d", "--timeout"].contains(&words.0[at - 1].as_str());
    let (at, name) = words.operands().find(|&(at, word)| !is_value(at) && !["run", "run-script"].contains(&word))?;
    let rest = &words.0[at + 1..];
    // Before `--`, the options are Composer's own.
    let own = rest.iter().position(|word| word == "--").unwrap_or(rest.len());
    let passed = (0..rest.len()).filter(|&i| i > own || !(rest[i].starts_with('-') || is_value(at + 1 + i)));
    let arguments: String = passed.map(|i| format!(" {}", quote(&rest[i]))).collect();

    let manifest = read_manifest(&Folder { files, dir: &dir });
    let steps = match &manifest["scripts"][name] {
        Value::Array(steps) => steps.iter().filter_map(Value::as_str).collect(),
        step => vec![step.as_str()?],
    };
    let commands = steps.into_iter().filter_map(|step| as_shell(step, &arguments));
    Some(Followed::scripts(commands, &dir, Some(&join(&dir, "composer.json")?)))
}

/// One step of a script as a command. `None` if it calls a PHP method or only sets a variable.
fn as_shell(step: &str, arguments: &str) -> Option<String> {
    let is_method = step.contains("::") && !step.contains(' ');
    if is_method || step.starts_with("@putenv ") {
        return None;
    }
    let step = if step.contains("@no_additional_args") {
        step.replace("@no_additional_args", "")
    } else if step.contains("@additional_args") {
        step.replace("@additional_args", arguments)
    } else {
        format!("{step}{arguments}")
    };
    let Some(reference) = step.strip_prefix('@') else { return Some(step) };
    Some(match reference.split_once(' ').unwrap_or((reference, "")) {
        ("php" | "composer", _) => reference.to_owned(),
        (script, arguments) => format!("composer run {script} -- {arguments}"),
    })
}

#[cfg(test)]
mod tests {
    use crate::ListedFiles;
    use crate::calls::Expander;

    #[test]
    fn a_script_is_followed_to_the_tools_that_it_runs() {
        let manifest = r#"{"scripts": {
            "test": ["Composer\\Config::disableProcessTimeout", "@putenv A=1", "@php -d a=b vendor/bin/phpunit"],
            "all": ["phpstan @no_additional_args", "@test"],
            "loop": "@loop",
            "install": "phpunit"
        }}"#;
        let files = ListedFiles(&[("api/composer.json", manifest)]);
        for (command, dir, expected) in [
            ("composer test", "api", "vendor/bin/phpunit"),
            ("composer run-script --timeout 0 test -- --filter a", "api", "vendor/bin/phpunit --filter a"),
            ("composer -d api all -- tests", "", "phpstan; vendor/bin/phpunit tests"),
            ("php composer.phar test -q", "api", "vendor/bin/phpunit"),
            ("composer exec -- phpunit tests", "api", "phpunit tests"),
            ("composer install", "api", "composer install"),
            ("composer loop", "api", "composer run loop --"),
        ] {
            let calls = Expander::new(&files).expand(command, dir);
            let last: Vec<_> = calls.iter().filter(|call| !call.leads_on).map(|call| call.words.0.join(" ")).collect();
            assert_eq!(last.join("; "), expected, "{command}");
        }
    }
}
