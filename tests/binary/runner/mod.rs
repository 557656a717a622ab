//! One file for each thing that a run guarantees, each with an agent that tries the opposite.

mod apply;
mod checkout;
mod confinement;
mod context;
mod contract;
mod crashes;
mod judges;
mod network;
mod processes;
mod spend;
mod stopping;
mod success;
mod workspace;
