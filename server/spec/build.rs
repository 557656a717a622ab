//! Prices the sample request for each listed model, so that checking a spec need not decode the price database.

#[path = "src/prices/listed.rs"]
mod listed;

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let mut models = BTreeSet::new();
    for provider in genai_prices::Calculator::bundled().providers() {
        for model in provider.models() {
            models.extend([model.id().to_owned(), format!("{}/{}", provider.id(), model.id())]);
        }
    }
    let lines = models.iter().filter_map(|model| Some(format!("\n{model:?} {}", listed::sample_price(model)?)));
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("sample-prices"), lines.collect::<String>())?)
}
