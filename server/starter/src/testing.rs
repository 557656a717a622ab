use loopspec_spec::Analysis;
pub use loopspec_stacks::ListedFiles as Project;
use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

pub fn analyse_in(text: &str, files: &[(&str, &str)]) -> Analysis {
    Analysis::new(text.to_owned(), &Project(files))
}
