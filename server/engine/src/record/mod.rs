//! A run's records, under the repository's git folder. `events.jsonl` is the truth, and all else derives from it.

mod ending;
mod events;
mod headline;
mod history;
mod item;
mod lock;
mod log;
mod markdown;
mod metric;
mod question;
mod spend;
mod summary;
mod wording;

pub use ending::{Ending, Outcome, Reason};
pub use events::*;
pub use history::History;
pub use item::{Item, Membership};
pub use lock::{Liveness, Lock, Pulse};
pub use log::Log;
pub use metric::Metric;
pub use question::{ActionStage, Gates, Proposal, Question};
pub use spend::Spend;
pub use summary::{Outdated, Summary, Waiting};
pub use wording::{NOT_JUDGED, NOT_RUN};
