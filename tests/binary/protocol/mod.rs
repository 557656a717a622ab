mod editing;
mod endurance;
mod guidance;
mod lifecycle;
mod reviewing;
mod running;

use serde_json::Value;

/// The string at `pointer` in each item.
fn each(items: &Value, pointer: &str) -> Vec<String> {
    items.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().as_str().unwrap().to_owned()).collect()
}

fn codes(diagnostics: &[Value]) -> Vec<&str> {
    diagnostics.iter().filter(|found| found["severity"] != 4).map(|found| found["code"].as_str().unwrap()).collect()
}
