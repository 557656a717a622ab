//! A run's records, under the repository's git folder. `events.jsonl` is the truth, and all else derives from it.
//!
//! Records hold facts, never sentences. A later version must read every line that this one writes.

mod check;
mod ending;
mod events;
mod findings;
mod format1;
mod history;
mod item;
mod iteration;
mod lock;
mod log;
mod outputs;
mod phase;
mod progress;
mod question;
mod reason;
mod spend;
mod steering;

pub use check::*;
pub use ending::*;
pub use events::*;
pub use findings::*;
pub use history::{History, Used};
pub use item::{Item, Membership};
pub use iteration::*;
pub use lock::{Heartbeat, Liveness, Lock};
pub use log::Log;
pub use outputs::Outputs;
pub use phase::{ActionPart, Activity, Phase};
pub use progress::Progress;
pub use question::{ActionStage, Gates, Proposal, Question};
pub use reason::{Outcome, Reason};
pub use spend::Spend;
pub use steering::{Note, PastAttempt, Rollback};
