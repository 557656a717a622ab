//! What a runner is doing, in a few words.

use loopspec_engine::record::{Activity, Phase, Spend, Stage};
use loopspec_engine::text;

pub fn phase_line(phase: &Phase) -> String {
    let item = phase.item.map(|number| format!("item {number}: ")).unwrap_or_default();
    item + &match &phase.activity {
        Activity::Preparing => "preparing the workspace".to_owned(),
        Activity::Setup => "setup".to_owned(),
        Activity::Listing => "listing the items".to_owned(),
        Activity::Planner => "planner".to_owned(),
        Activity::WritingTests => "writing the tests first".to_owned(),
        Activity::ReadingData { name } => format!("reading {name}"),
        Activity::Agent { iteration } => format!("iteration {iteration}: agent"),
        Activity::Installing { iteration } => format!("iteration {iteration}: installing dependencies"),
        Activity::Check { iteration, name, stage } => format!("{}: {name}", checking(*iteration, *stage)),
        Activity::Judge { iteration, name } => format!("iteration {iteration}: judge {name}"),
        Activity::Action { name, part } => format!("{name}: {}", part.key()),
        Activity::Pausing { seconds } => format!("pausing for {}", text::seconds(*seconds)),
        Activity::WaitingForLimit { seconds } => {
            format!("waiting {} for a rate or usage limit to end", text::seconds(*seconds))
        }
    }
}

fn checking(iteration: u64, stage: Stage) -> String {
    match stage {
        Stage::Workspace if iteration == 0 => "baseline".to_owned(),
        Stage::Workspace => format!("iteration {iteration}: checking"),
        Stage::CleanCheckout => format!("iteration {iteration}: verifying"),
        Stage::UsersTests => format!("iteration {iteration}: verifying with your tests"),
        Stage::Start => format!("iteration {iteration}: verifying without the change"),
        Stage::SomeUsersFiles => format!("iteration {iteration}: finding which edits the checks need"),
        Stage::SpoiledTests => format!("iteration {iteration}: testing that the tests can still fail"),
        Stage::BesideBest => format!("iteration {iteration}: measuring beside the best so far"),
        Stage::NewTests => format!("iteration {iteration}: trying the new tests without the change"),
        Stage::WithoutHunk => "trying the result without one hunk".to_owned(),
        Stage::UsersCommit => "verifying on your commit".to_owned(),
    }
}

/// The agent's latest line, and the spend so far.
pub fn activity_line(line: &str, spend: Spend) -> String {
    crate::spend::words(spend).map_or(line.to_owned(), |spent| format!("{line} ({spent})"))
}
