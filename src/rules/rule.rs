//! What a rule is, and how the rules are run.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::RULES;
use crate::base::intern::Name;
use crate::base::text::suggestion;
use crate::conversation::joints::Joint;
use crate::dialect::{ClassFacts, Flags};
use crate::trace::NodeRef;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["note", "warning", "error"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Effect {
    None,
    /// Takes the span out of the cost figures and the accepted export.
    Quarantines,
    /// Makes the whole conversation advisory.
    Demotes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Closure,
    Orphans,
    Retries,
    Trust,
    Tokens,
}

impl Group {
    pub fn heading(self) -> &'static str {
        [
            "Closure violations",
            "Orphans",
            "Retries",
            "Trust",
            "Tokens",
        ][self as usize]
    }
}

/// A rule sets whichever of the three checks it needs.
pub struct Rule {
    pub code: &'static str,
    pub group: Group,
    pub severity: Severity,
    pub effect: Effect,
    /// How the strict profile grades it, where that differs.
    pub strict: Option<(Severity, Effect)>,
    /// With this finding, the token total is only a lower bound.
    pub hides_usage: bool,
    pub what: &'static str,
    pub why: &'static str,
    pub fix: &'static str,
    /// Spans that raise it, as a small tree.
    pub example: &'static str,
    /// The fix in Python, if it is as short as that.
    pub snippet: &'static str,
    /// Runs once for all spans of one shape.
    pub(super) shape: Option<fn(&ClassFacts) -> bool>,
    pub(super) span: Option<fn(NodeRef<'_>) -> bool>,
    pub(super) joint: Option<fn(Joint<'_>) -> bool>,
    /// Set if the severity and effect depend on the case.
    pub(super) grade: Option<fn(NodeRef<'_>) -> (Severity, Effect)>,
    pub(super) describe: fn(NodeRef<'_>) -> String,
    pub(super) describe_joint: fn(Joint<'_>) -> String,
    /// Whether a `gen_ai.*` key of the span is at fault.
    pub(super) offends: fn(&ClassFacts, &str) -> bool,
}

impl Rule {
    pub(super) const NOTE: Self = Self {
        code: "",
        group: Group::Trust,
        severity: Severity::Note,
        effect: Effect::None,
        strict: None,
        hides_usage: false,
        what: "",
        why: "",
        fix: "",
        example: "",
        snippet: "",
        shape: None,
        span: None,
        joint: None,
        grade: None,
        describe: |_| String::new(),
        describe_joint: |_| String::new(),
        offends: |_, _| false,
    };

    pub fn is_orphan(&self) -> bool {
        self.code == super::orphan::RULE.code
    }

    fn grade_for(&self, shape: &ClassFacts) -> (Severity, Effect) {
        self.strict
            .filter(|_| shape.is(Flags::STRICT))
            .unwrap_or((self.severity, self.effect))
    }

    pub fn offending_keys(&self, shape: &ClassFacts) -> Vec<Name> {
        shape
            .keys
            .iter()
            .copied()
            .filter(|key| (self.offends)(shape, key))
            .collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RuleId(u8);

impl RuleId {
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..RULES.len() as u8).map(Self)
    }

    /// The error suggests a code.
    pub fn parse(code: &str) -> Result<Self, String> {
        let code = code.trim().to_lowercase().replace('_', "-");
        Self::all().find(|rule| rule.code == code).ok_or_else(|| {
            let advice = suggestion(&code, RULES.iter().map(|rule| rule.code));
            format!("no finding is called `{code}`{advice}")
        })
    }

    pub fn get(self) -> &'static Rule {
        RULES[usize::from(self.0)]
    }
}

impl Deref for RuleId {
    type Target = Rule;

    fn deref(&self) -> &Rule {
        self.get()
    }
}

/// One occurrence of a rule, as small as it can be counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FindingKey {
    pub rule: RuleId,
    pub severity: Severity,
    pub effect: Effect,
    /// It lies between turns, so that no one turn has it.
    pub is_between: bool,
    /// The slot of the emitter's name, or 0.
    emitter: u32,
}

impl FindingKey {
    pub(super) fn general(rule: &Rule) -> Self {
        let id = RuleId::all()
            .find(|known| known.code == rule.code)
            .unwrap_or(RuleId(0));
        Self {
            rule: id,
            severity: rule.severity,
            effect: rule.effect,
            is_between: true,
            emitter: 0,
        }
    }

    fn at(rule: RuleId, site: NodeRef<'_>) -> Self {
        let (severity, effect) = rule
            .grade
            .map_or_else(|| rule.grade_for(site.shape), |grade| grade(site));
        let effect = if effect == Effect::Demotes && site.outline().is_running {
            Effect::None
        } else {
            effect
        };
        Self {
            rule,
            severity,
            effect,
            is_between: false,
            emitter: site.shape.emitter.name.map_or(0, Name::slot),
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
        Name::from_slot(self.emitter)
    }
}

/// The rules that a shape breaks, one bit each.
#[inline]
fn verdict(shape: &ClassFacts) -> u32 {
    const { assert!(RULES.len() <= u32::BITS as usize) };
    let is_broken = |rule: &RuleId| rule.shape.is_some_and(|check| check(shape));
    *shape.verdict.get_or_init(|| {
        RuleId::all()
            .filter(is_broken)
            .map(|rule| 1 << rule.0)
            .sum()
    })
}

/// The rule that quarantines spans of this shape.
#[inline]
pub fn quarantine(shape: &ClassFacts) -> Option<RuleId> {
    let broken = Some(verdict(shape)).filter(|broken| *broken != 0)?;
    RuleId::all()
        .find(|rule| broken & 1 << rule.0 != 0 && rule.grade_for(shape).1 == Effect::Quarantines)
}

#[inline]
pub(crate) fn check_span(site: NodeRef<'_>, mut found: impl FnMut(FindingKey)) {
    let mut broken = verdict(site.shape);
    for (index, rule) in RULES.iter().enumerate() {
        broken |= u32::from(rule.span.is_some_and(|check| check(site))) << index;
    }
    while broken != 0 {
        found(FindingKey::at(RuleId(broken.trailing_zeros() as u8), site));
        broken &= broken - 1;
    }
}

pub(crate) fn check_joint(joint: Joint<'_>, mut found: impl FnMut(FindingKey)) {
    for rule in RuleId::all().filter(|rule| rule.joint.is_some_and(|check| check(joint))) {
        let mark = FindingKey {
            is_between: true,
            ..joint.after.with_site(|site| FindingKey::at(rule, site))
        };
        let is_undecided = joint.before.is_some_and(|before| before.turn.is_running);
        found(if is_undecided {
            FindingKey {
                effect: Effect::None,
                ..mark
            }
        } else {
            mark
        });
    }
}
