//! The first five minutes: `init`, `import`, `export`, and the errors that a newcomer meets.

mod export;
mod newcomers;
