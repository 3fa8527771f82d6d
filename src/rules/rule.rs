//! What a rule is.

use std::ops::Deref;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{Pair, RULES};
use crate::base::intern::Name;
use crate::base::privacy;
use crate::base::text::suggestion;
use crate::dialect::{ClassFacts, Flags};
use crate::trace::NodeRef;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        self.into()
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
pub enum FindingGroup {
    #[strum(serialize = "Closure violations")]
    Closure,
    Orphans,
    Retries,
    #[strum(serialize = "Turn order and ids")]
    Trust,
    Tokens,
}

impl FindingGroup {
    pub fn heading(self) -> &'static str {
        self.into()
    }
}

/// A rule sets whichever of the three checks it needs.
pub struct Rule {
    pub code: &'static str,
    pub group: FindingGroup,
    pub severity: Severity,
    pub effect: Effect,
    /// How the strict profile grades it, where that differs.
    pub strict: Option<(Severity, Effect)>,
    /// Set if this finding makes the totals a lower bound: why, in a few words.
    pub shortfall: Option<&'static str>,
    pub what: &'static str,
    pub why: &'static str,
    pub fix: &'static str,
    /// Spans that raise it, as a small tree.
    pub example: &'static str,
    /// The fix in Python, if it is as short as that.
    pub snippet: &'static str,
    /// Runs once for all spans of one class.
    pub(super) class: Option<fn(&ClassFacts) -> bool>,
    pub(super) span: Option<fn(NodeRef<'_>) -> bool>,
    pub(super) pair: Option<fn(Pair<'_>) -> bool>,
    /// Set if the severity and effect depend on the case.
    pub(super) grade: Option<fn(NodeRef<'_>) -> (Severity, Effect)>,
    pub(crate) describe: fn(NodeRef<'_>) -> String,
    pub(crate) describe_pair: fn(Pair<'_>) -> String,
    /// Whether a `gen_ai.*` key of the span is at fault.
    pub(super) offends: fn(&ClassFacts, &str) -> bool,
}

impl Rule {
    pub(super) const NOTE: Self = Self {
        code: "",
        group: FindingGroup::Trust,
        severity: Severity::Note,
        effect: Effect::None,
        strict: None,
        shortfall: None,
        what: "",
        why: "",
        fix: "",
        example: "",
        snippet: "",
        class: None,
        span: None,
        pair: None,
        grade: None,
        describe: |_| String::new(),
        describe_pair: |_| String::new(),
        offends: |_, _| false,
    };

    pub fn is_orphan(&self) -> bool {
        self.code == super::orphan::RULE.code
    }

    pub(super) fn grade_for(&self, class: &ClassFacts) -> (Severity, Effect) {
        match self.strict {
            Some(grade) if class.is(Flags::STRICT) => grade,
            _ => (self.severity, self.effect),
        }
    }

    pub fn offending_keys(&self, class: &ClassFacts) -> Vec<Name> {
        class
            .keys
            .iter()
            .copied()
            .filter(|key| (self.offends)(class, key))
            .map(|key| Name::new(privacy::name(&key)))
            .collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RuleId(u16);

impl RuleId {
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..RULES.len() as u16).map(Self)
    }

    /// Of one of [`RULES`].
    pub(super) fn of(rule: &Rule) -> Self {
        let found = Self::all().find(|known| known.code == rule.code);
        found.unwrap_or(Self(0))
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
