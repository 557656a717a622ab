//! The types of single values. Each one validates itself as it is read.

use std::fmt;
use std::ops::Deref;

use serde::{Serialize, Serializer};
use toml::de::DeValue;

use super::reader::{Node, Value};
use super::{Kind, Reader};
use crate::Globs;

macro_rules! string_type {
    ($(#[$doc:meta])* $name:ident, $kind:expr, $validate:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Serialize)]
        pub struct $name(String);

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Value for $name {
            const KIND: Kind = $kind;

            fn read(node: Node, reader: &mut Reader) -> Option<Self> {
                read_string(node, reader, $kind, $validate).map(Self)
            }
        }
    };
}

string_type!(Text, Kind::Text, |_| Ok(()));
// A command is passed to bash as one argument, and Linux limits an argument to 128 KB.
string_type!(Command, Kind::Command, |command| ensure(
    command.len() < 128 * 1024,
    "may be at most 128 KB: move it to a script"
));
string_type!(Glob, Kind::Glob, Globs::validate);
string_type!(
    /// A path inside the repository.
    RepoPath,
    Kind::Path,
    |path| ensure(!path.starts_with(['/', '~']), "must be a relative path inside the repository")
);
string_type!(
    /// The name of an environment variable.
    Variable,
    Kind::Text,
    |name| ensure(
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'),
        "takes only the names of variables, such as \"DATABASE_URL\": their values come from your environment"
    )
);
string_type!(
    /// `host` or `host:port`.
    Host,
    Kind::Text,
    validate_host
);

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

const LOOPBACK: &[&str] = &["localhost", "127.0.0.1", "[::1]"];

impl Host {
    pub fn is_loopback(&self) -> bool {
        LOOPBACK.contains(&self.name_and_port().0)
    }

    pub fn name_and_port(&self) -> (&str, Option<u16>) {
        split_host(self).unwrap_or((self, None))
    }
}

/// `None` if the port is not valid.
fn split_host(entry: &str) -> Option<(&str, Option<u16>)> {
    // The colons of a bare IPv6 address, such as `[::1]`, do not start a port.
    if entry.ends_with(']') {
        return Some((entry, None));
    }
    let Some((name, port)) = entry.rsplit_once(':') else { return Some((entry, None)) };
    let port = port.parse().ok().filter(|&port| port > 0)?;
    Some((name, Some(port)))
}

fn validate_host(entry: &str) -> Result<(), String> {
    let (name, port) = split_host(entry).unwrap_or_default();
    let bare = name.strip_prefix("*.").unwrap_or(name);
    let is_name = !bare.is_empty() && bare.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
    ensure(is_name || name == "[::1]", "takes `host` or `host:port`, with no scheme or path")?;
    ensure(port.is_some() || !LOOPBACK.contains(&name), "needs the port to forward, as in \"localhost:5432\"")
}

fn ensure(holds: bool, problem: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

fn read_string(
    node: Node,
    reader: &mut Reader,
    kind: Kind,
    validate: fn(&str) -> Result<(), String>,
) -> Option<String> {
    let text = reader.string(node, kind)?;
    match ensure(!text.contains('\0'), "cannot hold a NUL character").and_then(|()| validate(text)) {
        // A multi-line string keeps the file's line ends, and bash takes a carriage return for part of a word.
        Ok(()) if text.contains('\r') => Some(text.replace("\r\n", "\n")),
        Ok(()) => Some(text.to_owned()),
        Err(problem) => reader.reject(node, kind, problem),
    }
}

impl Value for bool {
    const KIND: Kind = Kind::Boolean;

    fn read(node: Node, reader: &mut Reader) -> Option<Self> {
        node.value.as_bool().or_else(|| reader.mismatch(node, Self::KIND))
    }
}

fn integer(value: &DeValue) -> Option<i64> {
    value.as_integer().and_then(|integer| i64::from_str_radix(integer.as_str(), integer.radix()).ok())
}

fn read_number(node: Node, reader: &mut Reader, kind: Kind, accept: fn(f64) -> bool) -> Option<f64> {
    let number = match node.value {
        DeValue::Float(float) => float.as_str().parse().ok(),
        other => integer(other).map(|whole| whole as f64),
    };
    number.filter(|&number: &f64| number.is_finite() && accept(number)).or_else(|| reader.mismatch(node, kind))
}

impl Value for f64 {
    const KIND: Kind = Kind::Number;

    fn read(node: Node, reader: &mut Reader) -> Option<Self> {
        read_number(node, reader, Self::KIND, |_| true)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Count(pub u64);

impl Value for Count {
    const KIND: Kind = Kind::Count;

    fn read(node: Node, reader: &mut Reader) -> Option<Self> {
        match integer(node.value) {
            Some(count) if count > 0 => Some(Self(count as u64)),
            Some(_) => reader.reject(node, Self::KIND, "must be at least 1 (0 does not mean \"unlimited\")"),
            None => reader.mismatch(node, Self::KIND),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
pub struct Dollars(pub f64);

impl Value for Dollars {
    const KIND: Kind = Kind::Dollars;

    fn read(node: Node, reader: &mut Reader) -> Option<Self> {
        read_number(node, reader, Self::KIND, |dollars| dollars > 0.0).map(Self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rate(pub f64);

impl Value for Rate {
    const KIND: Kind = Kind::Rate;

    fn read(node: Node, reader: &mut Reader) -> Option<Self> {
        read_number(node, reader, Self::KIND, |rate| rate >= 0.0).map(Self)
    }
}

/// A length of time above zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Duration(pub std::time::Duration);

/// A length of time that may be zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Pause(pub Duration);

impl Duration {
    pub const fn minutes(minutes: u64) -> Self {
        Self(std::time::Duration::from_mins(minutes))
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let signed = jiff::SignedDuration::try_from(self.0).unwrap_or(jiff::SignedDuration::MAX);
        formatter.write_str(&format!("{signed:#}").replace(' ', ""))
    }
}

impl Serialize for Duration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Value for Pause {
    const KIND: Kind = Kind::Duration;

    fn read(node: Node, reader: &mut Reader) -> Option<Self> {
        let span = reader.string(node, Self::KIND)?.trim().parse::<jiff::Span>().ok();
        let signed = span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
        let length = signed.and_then(|signed| signed.try_into().ok());
        length.map(|length| Self(Duration(length))).or_else(|| reader.mismatch(node, Self::KIND))
    }
}

impl Value for Duration {
    const KIND: Kind = Kind::Duration;

    fn read(node: Node, reader: &mut Reader) -> Option<Self> {
        match Pause::read(node, reader)?.0 {
            length if length.0.is_zero() => {
                reader.reject(node, Self::KIND, "must be longer than zero (0 does not mean \"unlimited\")")
            }
            length => Some(length),
        }
    }
}
