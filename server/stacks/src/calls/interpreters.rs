//! Finds what an interpreter is given to run, whatever options stand before and after it.

use loopspec_shell::Words;

use crate::STACKS;
use crate::general::SHELLS;
use crate::sources::is_script;

pub struct Interpreter {
    /// A command pattern.
    pub command: &'static str,
    /// Options that take the next word as their value.
    pub valued_options: &'static str,
    /// Options after which it runs no script.
    pub other_code_options: &'static str,
    /// Of the file that `-m NAME` runs, if it has that option.
    pub module_extension: &'static str,
    /// It takes other names in a script's place too, so only a word with a script's extension is one.
    pub needs_extension: bool,
}

enum Target {
    /// The index of the script among the words.
    Script(usize),
    /// The option, and the index of its word.
    Other(&'static str, usize),
}

pub fn is_interpreter(words: &Words) -> bool {
    interpreter(words).is_some()
}

/// With the index of the first word after its name.
fn interpreter(words: &Words) -> Option<(&'static Interpreter, usize)> {
    STACKS
        .iter()
        .flat_map(|stack| stack.commands.interpreters)
        .find_map(|found| Some((found, words.strip(found.command)?)))
}

/// An interpreter's own options end at its script. Those after it are the script's.
fn target(words: &Words) -> Option<Target> {
    let (interpreter, mut index) = interpreter(words)?;
    let mut may_be_value = false;
    while let Some(word) = words.0.get(index) {
        if !word.starts_with(['-', '+']) {
            let is_value = may_be_value
                && !is_script(word)
                && !word.contains('/')
                && words.0[index + 1..].iter().any(|later| is_script(later));
            if !is_value {
                return Some(Target::Script(index));
            }
        } else if let Some(option) = given(word, interpreter.other_code_options) {
            return Some(Target::Other(option, index));
        } else if given(word, interpreter.valued_options).is_some_and(|option| word.ends_with(&option[1..])) {
            index += 1;
        }
        // An option that is not listed may take a value too.
        may_be_value = word.starts_with("--") && !word.contains('=');
        index += 1;
    }
    None
}

/// Which of `options` the word gives: by itself, at the end of a cluster such as `-euo`, or as in `-mpytest`.
fn given(word: &str, options: &'static str) -> Option<&'static str> {
    let is_cluster =
        word.len() <= 5 && !word.starts_with("--") && word[1..].bytes().all(|byte| byte.is_ascii_alphabetic());
    options.split_whitespace().find(|option| {
        let ends_cluster = is_cluster && option.len() == 2 && word.ends_with(&option[1..]);
        word == *option || ends_cluster || (*option == "-m" && word.starts_with("-m"))
    })
}

/// The file in `bash FILE` or `python FILE`.
pub fn script_operand(words: &Words) -> Option<&str> {
    let Target::Script(index) = target(words)? else { return None };
    let (interpreter, _) = interpreter(words)?;
    Some(&*words.0[index]).filter(|word| !interpreter.needs_extension || is_script(word))
}

/// The text of `bash -c TEXT`.
pub fn shell_text(words: &Words) -> Option<&str> {
    if !words.is(SHELLS) {
        return None;
    }
    let Target::Other("-c", index) = target(words)? else { return None };
    words.0[index + 1..].iter().map(String::as_str).find(|word| !word.starts_with('-'))
}

/// The file that `python -m MODULE` runs, if that is the project's own.
pub fn module_file(words: &Words) -> Option<String> {
    let (interpreter, _) = interpreter(words)?;
    Some(format!("{}.{}", module_call(words)?.0.first()?.replace('.', "/"), interpreter.module_extension))
}

/// The module in `python -m MODULE`, with its arguments.
pub fn module_call(words: &Words) -> Option<Words> {
    let Target::Other("-m", index) = target(words)? else { return None };
    match words.0[index].strip_prefix("-m").filter(|attached| !attached.is_empty()) {
        Some(attached) => Some(Words([&[attached.to_owned()], &words.0[index + 1..]].concat())),
        None => Some(words.from(index + 1)),
    }
}
