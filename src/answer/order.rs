//! The orders in which conversations are listed.

use std::borrow::Borrow;
use std::cmp::Reverse;
use std::sync::Arc;

use strum::{EnumString, IntoStaticStr, VariantArray, VariantNames};

use crate::conversation::{Conversation, Tally};
use crate::rules::Severity;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    EnumString,
    IntoStaticStr,
    VariantArray,
    VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Order {
    #[default]
    Time,
    Cost,
    Tokens,
    Duration,
    Findings,
    Failures,
}

impl Order {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// After the last comes the first.
    pub fn next(self) -> Self {
        let all = <Self as VariantArray>::VARIANTS;
        all[(self as usize + 1) % all.len()]
    }

    /// The greatest first. Ties keep their order, and so `Time` changes nothing.
    pub fn sort(self, conversations: &mut [impl Borrow<Arc<Conversation>>]) {
        conversations.sort_by_cached_key(|each| Reverse(self.rank(&each.borrow().tally)));
    }

    /// A figure, and those that break its ties.
    pub(super) fn rank(self, tally: &Tally) -> (u128, u32, u32) {
        match self {
            Self::Time => (0, 0, 0),
            Self::Cost => (tally.nanodollars, 0, 0),
            Self::Tokens => (tally.tokens().into(), 0, 0),
            Self::Duration => (tally.nanos, 0, 0),
            Self::Failures => (tally.unrecovered.into(), tally.failures, 0),
            Self::Findings => (
                tally.of_severity(Severity::Error).into(),
                tally.of_severity(Severity::Warning),
                tally.of_severity(Severity::Note),
            ),
        }
    }
}
