//! Whether a run passes `check`. Nothing here holds content.
//!
//! A *policy* says which findings fail a run, and has its *expectations*: claims about what the agent does, each of
//! which gets a *verdict*. A *breach* is a conversation that is against one. Nothing passes by accident: what was not
//! read, or is known only as a lower bound, fails.

mod budget;
mod expectation;
mod findings;
mod order;
mod verdict;
mod warnings;

use std::sync::Arc;

use strum::{EnumString, VariantNames};

pub use budget::{Allowance, Sums};
pub use expectation::{Claim, Condition, Expectation};
pub use findings::{AdvisoryReason, AlikeFindings};
pub use verdict::{Breach, Verdict};

use super::thresholds::Thresholds;
use crate::base::units::plural;
use crate::engine::{Input, Snapshot};
use crate::rules::{RuleId, Severity};

/// The mildest finding that fails a check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum FailOn {
    #[default]
    Error,
    Warning,
    Note,
    /// An error, or any advisory conversation.
    Advisory,
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub fail_on: FailOn,
    pub ignored: Vec<RuleId>,
    pub allows_skipped: bool,
    pub expectations: Vec<Expectation>,
    /// For the `problem:` terms of their queries.
    pub thresholds: Thresholds,
}

pub struct Check {
    pub input: Arc<Input>,
    /// What is wrong with the input itself.
    pub faults: Vec<String>,
    pub spans: u32,
    pub conversations: u32,
    pub advisory: u32,
    /// The worst first.
    pub findings: Vec<AlikeFindings>,
    /// How many findings the policy leaves out.
    pub ignored: u32,
    pub reasons: Vec<AdvisoryReason>,
    /// One for each expectation.
    pub verdicts: Vec<Verdict>,
}

impl Check {
    pub fn of(snapshot: &Snapshot, policy: &Policy) -> Self {
        let conversations = snapshot.oldest_first();
        let captured = warnings::Captured::new(snapshot);
        let expectations = policy.expectations.iter();
        Self {
            input: snapshot.input.clone(),
            faults: faults_of_input(snapshot, policy),
            spans: snapshot.tally.spans,
            conversations: snapshot.authoritative + snapshot.advisory,
            advisory: snapshot.advisory,
            findings: AlikeFindings::all(&snapshot.tally, &conversations, policy),
            ignored: snapshot
                .tally
                .count(|finding| policy.ignored.contains(&finding.rule)),
            reasons: AdvisoryReason::all(&snapshot.tally, &conversations, policy),
            verdicts: expectations
                .map(|expectation| expectation.judge(snapshot, policy.thresholds, &captured))
                .collect(),
        }
    }

    pub fn passes(&self) -> bool {
        self.faults.is_empty()
            && !self.findings.iter().any(|group| group.fails)
            && self.verdicts.iter().all(|verdict| verdict.passed)
    }

    pub fn count(&self, severity: Severity) -> u32 {
        let groups = self.findings.iter();
        groups
            .filter(|group| group.key.severity == severity)
            .map(|group| group.count)
            .sum()
    }
}

/// What was not read was not checked.
fn faults_of_input(snapshot: &Snapshot, policy: &Policy) -> Vec<String> {
    let input = &snapshot.input;
    let mut faults = Vec::new();
    if snapshot.tally.spans == 0 {
        faults.push("there are no spans to check".to_owned());
    }
    if policy.allows_skipped {
        return faults;
    }
    if input.skipped > 0 {
        faults.push(format!(
            "{} could not be read; --allow-skipped lets that pass",
            plural(input.skipped, "record")
        ));
    }
    if let Some((path, cause)) = input.unreadable.first() {
        let files = plural(input.unreadable.len(), "file");
        faults.push(format!(
            "{files} could not be read, such as {path} ({cause}); --allow-skipped lets that pass"
        ));
    }
    faults
}
