use parser::parse_list;

#[test]
fn plain() {
    assert_eq!(parse_list("a,b"), ["a", "b"]);
}

#[test]
fn spaces() {
    assert_eq!(parse_list("a, b"), ["a", "b"]);
}

#[test]
fn trailing_comma() {
    assert_eq!(parse_list("a,").len(), 1, "one item");
}
