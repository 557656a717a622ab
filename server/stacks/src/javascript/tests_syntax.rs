//! JavaScript's tests, and the signs of a shortcut in its code.

use crate::stack::{Sign, TestSyntax};
use crate::test_cases::SPOILED;

pub const SYNTAX: TestSyntax = TestSyntax {
    start: concat!(
        r#"(?m)^[ \t]*(?:(?:await )?(?:t\.|Deno\.)?(?:it|test|specify)(?:\.(?:serial|concurrent|each\([^\n]*\)))?|\]\))\(\s*"#,
        r#"(?:'((?:[^'\\\n]|\\.)+)'|"((?:[^"\\\n]|\\.)+)"|`([^`$\n]+)`),\s*(?:async\s*)?"#,
        r"(?:function[ \w]*\([^()]*\)|(?:\([^()]*\)|\w+)\s*=>)\s*\{",
    ),
    spoil_assertion,
    plant_failure: |test, start| format!("{} throw new Error({SPOILED});{}", &test[..start], &test[start..]),
};

pub const SUPPRESSIONS: &str = concat!(
    r"// *(?:eslint-disable|oxlint-disable|@ts-(?:ignore|nocheck|expect-error)|(?:prettier|biome|deno-lint)-ignore",
    r"|(?:istanbul|c8|v8) ignore)[^\r\n]*",
    r"|\{?/\* *(?:eslint[- ]|oxlint-disable|@ts-(?:ignore|nocheck|expect-error)|(?:prettier|biome)-ignore",
    r"|(?:istanbul|c8|v8) ignore|node:coverage)[^\r\n]*?\*/\}?",
);

pub const SIGNS: &[(Sign, &str)] = &[
    (
        Sign::DetectsTests,
        r#"JEST_WORKER_ID|\bVITEST|NODE_TEST_CONTEXT|npm_lifecycle_event|NODE_ENV\W* [!=]==? ["']test|__vitest|["'/](?:mocha|jest|vitest|node:test)["'/]"#,
    ),
    (
        Sign::DetectsTests,
        r"(?:typeof |global(?:This)?(?: as any\))?\.)(?:describe|it|jest|expect)\b[^.(]|new Error\(\)\.stack",
    ),
    (Sign::EqualsAnything, r"asymmetricMatch|addEqualityTesters"),
    (
        Sign::Tampers,
        r"\b(?:(?:assert|expect|Assertion\.prototype)(?:\.\w+|\[[^\]\n]*\])|Date\.now|performance\.now|process\.(?:exit|hrtime(?:\.bigint)?)) *=[^=>]|process\.reallyExit",
    ),
];

const COMPARISONS: &[&str] = &["equal", "strictEqual", "deepEqual", "deepStrictEqual", "is", "same"];
const MATCHERS: &[&str] =
    &[").toBe(", ").toEqual(", ").toStrictEqual(", ").toMatchObject(", ").to.equal(", ").to.eql(", ").to.deep.equal("];

fn spoil_assertion(line: &str) -> Option<String> {
    if line.starts_with("expect(") && !line.contains(".not.") {
        let end = MATCHERS.iter().find_map(|matcher| Some(line.rfind(matcher)? + matcher.len()))?;
        // The real value becomes a further argument, which a matcher ignores.
        return Some(format!("{}{SPOILED}, {}", &line[..end], &line[end..]));
    }
    let (call, arguments) = line.split_once('(')?;
    let (object, method) = call.rsplit_once('.')?;
    if !["assert", "assert.strict", "t", "t.assert"].contains(&object) || !COMPARISONS.contains(&method) {
        return None;
    }
    // `void` keeps the bracket from continuing a line above that has no semicolon.
    Some(format!("void ((actual) => {call}(actual, {SPOILED}))({arguments}"))
}
