//! A run's records, under the repository's git folder. `events.jsonl` is the truth, and all else derives from it.

mod ending;
mod events;
mod history;
mod lock;
mod log;
mod markdown;
mod spend;
mod summary;
mod wording;

pub use ending::{Ending, Outcome, Reason};
pub use events::*;
pub use history::History;
pub use lock::{Liveness, Lock, Pulse};
pub use log::Log;
pub use spend::Spend;
pub use summary::Summary;
pub use wording::NOT_JUDGED;
