//! Finds what an interpreter is given to run, whatever options stand before and after it.

use super::Words;

pub const SHELLS: &str = "bash|sh|dash|zsh|source|.";

/// Options are separated by spaces.
struct Interpreter {
    /// How it is called; see [`Words::strip`].
    command: &'static str,
    /// Options that take the next word as their value.
    valued: &'static str,
    /// Options after which it runs no script.
    runs_other_code: &'static str,
}

const NODE_VALUED: &str = "-r --require --import --loader --experimental-loader -C --conditions --env-file --tsconfig \
                           -P --project --config -c --preload --import-map";

const INTERPRETERS: &[Interpreter] = &[
    Interpreter { command: SHELLS, valued: "-o +o -O +O --rcfile --init-file", runs_other_code: "-c -n" },
    Interpreter { command: "python|pypy|pypy3", valued: "-W -X", runs_other_code: "-c -m" },
    Interpreter { command: "coverage run", valued: "--source --rcfile --include --omit", runs_other_code: "-m" },
    Interpreter { command: "cProfile|profile|pdb", valued: "-o -s -c", runs_other_code: "-m" },
    Interpreter { command: "deno|bun run", valued: NODE_VALUED, runs_other_code: "" },
    Interpreter {
        command: "node|tsx|ts-node|bun",
        valued: NODE_VALUED,
        runs_other_code: "-e -p --eval --print --test --check --run",
    },
    Interpreter { command: "ruby", valued: "-I -r -C", runs_other_code: "-e -S -c" },
    Interpreter { command: "perl", valued: "-I", runs_other_code: "-e -E -c" },
    Interpreter { command: "php", valued: "-d -c", runs_other_code: "-r -l -S" },
    Interpreter { command: "lua|luajit|Rscript|julia", valued: "-l", runs_other_code: "-e" },
];

enum Target {
    /// The index of the script among the words.
    Script(usize),
    /// The option, and the index of its word.
    Other(&'static str, usize),
}

pub fn is_interpreter(words: &Words) -> bool {
    INTERPRETERS.iter().any(|interpreter| words.is(interpreter.command))
}

pub fn looks_like_script(word: &str) -> bool {
    let extensions = ["sh", "bash", "py", "js", "mjs", "cjs", "ts", "mts", "tsx", "rb", "pl", "php", "lua", "R", "jl"];
    word.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}

/// An interpreter's own options end at its script. Those after it are the script's.
fn target(words: &Words) -> Option<Target> {
    let (interpreter, mut index) = INTERPRETERS.iter().find_map(|found| Some((found, words.strip(found.command)?)))?;
    let mut may_be_value = false;
    while let Some(word) = words.0.get(index) {
        if !word.starts_with(['-', '+']) {
            let is_value = may_be_value
                && !looks_like_script(word)
                && !word.contains('/')
                && words.0[index + 1..].iter().any(|later| looks_like_script(later));
            if !is_value {
                return Some(Target::Script(index));
            }
        } else if let Some(option) = given(word, interpreter.runs_other_code) {
            return Some(Target::Other(option, index));
        } else if given(word, interpreter.valued).is_some_and(|option| word.ends_with(&option[1..])) {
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
    // Bun takes the names of package scripts and its own commands in the same place.
    Some(&*words.0[index]).filter(|word| !words.is("bun") || looks_like_script(word))
}

/// The text of `bash -c TEXT`.
pub fn shell_text(words: &Words) -> Option<&str> {
    let Target::Other("-c", index) = target(words).filter(|_| words.is(SHELLS))? else { return None };
    words.0[index + 1..].iter().map(String::as_str).find(|word| !word.starts_with('-'))
}

/// The module in `python -m MODULE`, with its arguments.
pub fn python_module(words: &Words) -> Option<Words> {
    let Target::Other("-m", index) = target(words)? else { return None };
    match words.0[index].strip_prefix("-m").filter(|attached| !attached.is_empty()) {
        Some(attached) => Some(Words([&[attached.to_owned()], &words.0[index + 1..]].concat())),
        None => Some(words.from(index + 1)),
    }
}
