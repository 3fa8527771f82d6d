//! One occurrence of a rule, as small as it can be counted.

use serde::{Deserialize, Serialize};

use super::{Effect, Rule, RuleId, Severity};
use crate::base::intern::Name;
use crate::base::privacy;
use crate::trace::NodeRef;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FindingKey {
    pub rule: RuleId,
    pub severity: Severity,
    pub effect: Effect,
    /// It lies between turns, so that no one turn has it.
    pub is_between: bool,
    /// The slot of the emitter's name, or 0.
    emitter: u32,
    /// The slot of the advice that the emitter's dialect gives, or 0.
    advice: u32,
}

impl FindingKey {
    /// Of a conversation as a whole.
    pub(super) fn general(rule: &Rule) -> Self {
        Self {
            rule: RuleId::of(rule),
            severity: rule.severity,
            effect: rule.effect,
            is_between: true,
            emitter: 0,
            advice: 0,
        }
    }

    pub(super) fn at(rule: RuleId, node: NodeRef<'_>) -> Self {
        let (severity, mut effect) = match rule.grade {
            Some(grade) => grade(node),
            None => rule.grade_for(node.class),
        };
        if effect == Effect::Demotes && node.outline().is_running {
            effect = Effect::None;
        }
        Self {
            rule,
            severity,
            effect,
            is_between: false,
            emitter: node.class.emitter.name.map_or(0, Name::slot),
            advice: node.class.advice(rule.code).map_or(0, Name::slot),
        }
    }

    /// Shown at a span, though its turn alone does not have it.
    pub(super) fn between(rule: RuleId, node: NodeRef<'_>) -> Self {
        Self {
            is_between: true,
            ..Self::at(rule, node)
        }
    }

    /// Whether a report would list the two as one.
    pub fn is_alike(self, other: Self) -> bool {
        self == Self {
            is_between: self.is_between,
            ..other
        }
    }

    /// The name and version of the scope that emitted the span.
    pub fn emitter(self) -> Option<Name> {
        Name::from_slot(self.emitter).map(private_emitter)
    }

    /// What to do about it: the emitter's own switch if its dialect knows one, else the rule's fix.
    pub fn fix(self) -> &'static str {
        Name::from_slot(self.advice).map_or(self.rule.fix, Name::as_str)
    }

    /// The fix in Python. Empty if there is none, or if the emitter has a fix of its own.
    pub fn snippet(self) -> &'static str {
        if self.advice == 0 {
            self.rule.snippet
        } else {
            ""
        }
    }
}

/// A scope's name and its version, each as it may be printed.
pub(super) fn private_emitter(emitter: Name) -> Name {
    let shown = match emitter.rsplit_once(' ') {
        Some((name, version)) if version.contains(|sign: char| sign.is_ascii_digit()) => {
            format!("{} {}", privacy::id(name), privacy::id(version))
        }
        _ => privacy::id(&emitter).to_owned(),
    };
    Name::new(&shown)
}
