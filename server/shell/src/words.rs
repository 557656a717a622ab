/// A simple command after quote removal. A word with an expansion keeps its `$`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Words(pub Vec<String>);

/// Options of common programs that take the next word as their value, which is then no subcommand.
const VALUED_OPTIONS: &[&str] = &[
    "-C",
    "-c",
    "-n",
    "-R",
    "-X",
    "--git-dir",
    "--work-tree",
    "--prefix",
    "--cwd",
    "--dir",
    "--filter",
    "--namespace",
    "--context",
    "--kubeconfig",
    "--profile",
    "--region",
    "--project",
    "--repo",
    "--manifest-path",
    "--config",
    "--workspace",
    "--with",
    "--python",
    "--extra",
    "--group",
    "--package",
    "--directory",
    "--env-file",
    "--from",
];

impl Words {
    /// The program's name, without its folder or an `@version`.
    pub fn program(&self) -> &str {
        let path = self.0.first().map_or("", String::as_str);
        // Every rule asks this of every call, and most are bare names.
        if !path.bytes().any(|byte| matches!(byte, b'/' | b'}' | b'@')) && !path.starts_with("python") {
            return path;
        }
        let name = path.rsplit('/').next().unwrap_or(path);
        // As in `${PREFIX}twine`.
        let name = name.rsplit('}').next().filter(|rest| !rest.is_empty()).unwrap_or(name);
        let name = name.split('@').next().unwrap_or(name);
        let is_python = name.strip_prefix("python").is_some_and(|v| v.bytes().all(|b| b.is_ascii_digit() || b == b'.'));
        if is_python { "python" } else { name }
    }

    pub fn args(&self) -> &[String] {
        self.0.get(1..).unwrap_or_default()
    }

    /// The arguments that are not options, each with its index among the words.
    pub fn operands(&self) -> impl Iterator<Item = (usize, &str)> {
        (1..self.0.len())
            .filter(|&index| !self.0[index].starts_with(['-', '+']))
            .filter(|&index| !VALUED_OPTIONS.contains(&self.0[index - 1].as_str()))
            .map(|index| (index, self.0[index].as_str()))
    }

    /// If the command begins as `pattern` does, options aside, the index of the next word. `a|b` means either word,
    /// and `a*` any word that starts so.
    pub fn strip(&self, pattern: &str) -> Option<usize> {
        let mut words = [(0, self.program())].into_iter().chain(self.operands());
        pattern.as_bytes().split(|byte| *byte == b' ').try_fold(0, |_, part| {
            let (index, word) = words.next().map(|(index, word)| (index, word.as_bytes()))?;
            let fits =
                |option: &[u8]| option.strip_suffix(b"*").map_or(option == word, |start| word.starts_with(start));
            part.split(|byte| *byte == b'|').any(fits).then_some(index + 1)
        })
    }

    pub fn is(&self, pattern: &str) -> bool {
        self.strip(pattern).is_some()
    }

    /// Whether any of these options is given, bare or with `=value`.
    pub fn has(&self, options: &[&str]) -> bool {
        self.args().iter().any(|word| options.contains(&word.split('=').next().unwrap_or(word)))
    }

    /// The words that give this argument. `a=b` may be written `a b` too, and a bare `a` may have any value but
    /// `false`.
    pub fn find(&self, argument: &str) -> Option<std::ops::Range<usize>> {
        for (index, word) in self.0.iter().enumerate().skip(1) {
            // A quick way to skip most words.
            if word.bytes().next() != argument.bytes().next() {
                continue;
            }
            let next = self.0.get(index + 1).map(String::as_str);
            if argument.split_once('=').is_some_and(|(name, value)| word == name && next == Some(value)) {
                return Some(index..index + 2);
            }
            if next == Some("false") {
                continue;
            }
            if word == argument && next == Some("true") {
                return Some(index..index + 2);
            }
            let attached_value = word.strip_prefix(argument).and_then(|rest| rest.strip_prefix('='));
            if word == argument || attached_value.is_some_and(|value| value != "false") {
                return Some(index..index + 1);
            }
        }
        None
    }

    /// The words as one line, quoted so that a shell would split it into the same words.
    pub fn quoted(&self) -> String {
        self.0.iter().map(|word| super::quote(word)).collect::<Vec<_>>().join(" ")
    }

    /// The value of the first of these options, as in `-h db`, `-hdb` or `--host=db`.
    pub fn value_of(&self, options: &[&str]) -> Option<&str> {
        self.0.iter().enumerate().skip(1).find_map(|(index, word)| {
            options.iter().find_map(|option| match word.strip_prefix(option)? {
                "" => self.0.get(index + 1).map(String::as_str),
                attached if option.len() == 2 => Some(attached),
                attached => attached.strip_prefix('='),
            })
        })
    }

    /// What follows the first of these words.
    pub fn after(&self, marks: &[&str]) -> Option<Self> {
        Some(self.from(self.0.iter().position(|word| marks.contains(&word.as_str()))? + 1))
    }

    /// The command that starts at the word `index`.
    pub fn from(&self, index: usize) -> Self {
        Self(self.0.get(index..).unwrap_or_default().to_vec())
    }
}
