//! One file for each thing that a run guarantees, each with an agent that tries the opposite.

mod actions;
mod apply;
mod checkout;
mod confinement;
mod context;
mod contract;
mod crashes;
mod evidence;
mod freshness;
mod gates;
mod holdouts;
mod judges;
mod leaks;
mod lost_work;
mod metrics;
mod network;
mod processes;
mod queues;
mod released;
mod spend;
mod srt;
mod steering;
mod stopping;
mod success;
mod workspace;
