#![no_main]

mod parsers;

use std::sync::LazyLock;

static PARSE: LazyLock<fn(&str)> = LazyLock::new(|| {
    let wanted = std::env::var("PARSER").unwrap_or_default();
    parsers::PARSERS.iter().find(|(name, _)| *name == wanted).expect("a name in PARSERS").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| PARSE(&String::from_utf8_lossy(bytes)));
