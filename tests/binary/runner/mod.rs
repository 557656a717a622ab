//! One file for each thing that a run guarantees, each with an agent that tries the opposite.

mod actions;
mod apply;
mod checkout;
mod confinement;
mod context;
mod contract;
mod crashes;
mod gates;
mod holdouts;
mod judges;
mod metrics;
mod network;
mod processes;
mod queues;
mod spend;
mod srt;
mod stopping;
mod success;
mod workspace;
