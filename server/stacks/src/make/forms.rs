//! The ways of calling these tools that matter in a loop. [`Form`] explains the columns.

use crate::forms::Effect::*;
use crate::forms::Form;
use crate::forms::Remedy::*;

#[rustfmt::skip]
pub const FORMS: &[Form] = &[
    Form(IgnoresFailure, "make|gmake", "-i --ignore-errors", "", Drop),
];
