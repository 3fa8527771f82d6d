//! The findings of a whole input, by rule and emitter.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{FailOn, Policy};
use crate::answer::FindingAnswer;
use crate::conversation::{Conversation, ConversationKey, Tally};
use crate::rules::{Effect, FindingKey, RuleId, Severity};

/// All the findings that are alike.
#[derive(Clone, Debug)]
pub struct AlikeFindings {
    pub key: FindingKey,
    pub count: u32,
    pub fails: bool,
    /// The earliest.
    pub example: FindingAnswer,
}

impl AlikeFindings {
    /// The worst first. The conversations are the oldest first.
    pub(super) fn all(
        tally: &Tally,
        conversations: &[&Arc<Conversation>],
        policy: &Policy,
    ) -> Vec<Self> {
        let mut heeded: Vec<_> = tally.marks().collect();
        heeded.retain(|(key, _)| !policy.ignored.contains(&key.rule));
        heeded.sort_by_key(|(key, _)| {
            let worst_first = Reverse(key.severity);
            (worst_first, key.rule, key.emitter(), key.effect, key.fix())
        });
        heeded
            .chunk_by(|(a, _), (b, _)| a.is_alike(*b))
            .filter_map(|alike| {
                let count = alike.iter().map(|(_, count)| count).sum();
                Self::new(alike[0].0, count, conversations, policy.fail_on)
            })
            .collect()
    }

    fn new(
        key: FindingKey,
        count: u32,
        conversations: &[&Arc<Conversation>],
        fail_on: FailOn,
    ) -> Option<Self> {
        let is_alike = |other| key.is_alike(other);
        let first = conversations
            .iter()
            .find(|conversation| conversation.tally.count(is_alike) > 0)?;
        let demotes = key.effect == Effect::Demotes && first.key != ConversationKey::Other;
        let fails = match fail_on {
            FailOn::Error => key.severity == Severity::Error,
            FailOn::Warning => key.severity >= Severity::Warning,
            FailOn::Note => true,
            FailOn::Advisory => key.severity == Severity::Error || demotes,
        };
        Some(Self {
            key,
            count,
            fails,
            example: FindingAnswer::new(&first.findings(is_alike).next()?, first.key),
        })
    }
}

/// A rule that makes conversations advisory.
#[derive(Clone, Copy, Debug)]
pub struct AdvisoryReason {
    pub rule: RuleId,
    pub conversations: usize,
}

impl AdvisoryReason {
    pub(super) fn all(
        tally: &Tally,
        conversations: &[&Arc<Conversation>],
        policy: &Policy,
    ) -> Vec<Self> {
        let mut reasons = Vec::new();
        for rule in tally
            .reasons()
            .filter(|rule| !policy.ignored.contains(rule))
        {
            let demoted = conversations.iter().filter(|conversation| {
                conversation.key != ConversationKey::Other
                    && conversation.tally.reasons().any(|own| own == rule)
            });
            reasons.push(Self {
                rule,
                conversations: demoted.count(),
            });
        }
        reasons
    }
}
