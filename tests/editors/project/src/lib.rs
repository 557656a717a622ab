pub fn parse_list(text: &str) -> Vec<&str> {
    text.split(',').collect()
}
