//! A dialect as its TOML file states it. The classifier and the Collector configuration both interpret this.
//!
//! A **rule** applies to the spans that its dialect recognises. It has conditions, and may declare the span's
//! operation, read slots from **sources**, and set **marks**.

mod list;
mod pattern;
mod source;

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, Error, MapAccess, Visitor};

pub use list::OneOrMany;
pub use pattern::Pattern;
pub use source::{Location, Source};

use super::{Kind, OPERATIONS, Slot};
use crate::base::text::suggestion;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dialect {
    /// The stem of its file.
    #[serde(skip)]
    pub name: String,
    /// A lower rank's keys win, and its rules run earlier.
    #[serde(default = "usual_rank")]
    pub rank: u32,
    #[serde(default, alias = "recognize")]
    pub recognise: Signs,
    /// Spellings that mean the same on any span, best first.
    #[serde(default)]
    pub keys: BTreeMap<Slot, OneOrMany<String>>,
    #[serde(default, rename = "rule")]
    pub rules: Vec<DialectRule>,
    /// What to do about a finding on a recognised span, by the finding's code or under `default`.
    #[serde(default)]
    pub advice: BTreeMap<String, String>,
}

fn usual_rank() -> u32 {
    50
}

/// Any one of these on a span calls for the dialect's rules.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Signs {
    /// Keys, or `*` and the ends of keys.
    pub keys: OneOrMany<String>,
    /// Starts of instrumentation scope names.
    pub scopes: OneOrMany<String>,
    /// Starts of span names.
    pub names: OneOrMany<String>,
}

impl Signs {
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.scopes.is_empty() && self.names.is_empty()
    }
}

#[derive(Debug)]
pub struct DialectRule {
    /// The kinds of span that it applies to; all, if this is empty.
    pub on: Vec<Kind>,
    /// All of these must hold.
    pub when: Vec<RuleCondition>,
    /// None of these may hold.
    pub unless: Vec<RuleCondition>,
    pub declaration: Option<Declaration>,
    pub forget: Vec<Slot>,
    /// Each slot that is still empty takes the first of its sources that is set.
    pub read: Vec<(Slot, OneOrMany<Source>)>,
    pub marks: Vec<Mark>,
}

/// Holds if the source's value fits one of the patterns.
#[derive(Debug)]
pub struct RuleCondition {
    pub source: Source,
    pub patterns: OneOrMany<Pattern>,
}

#[derive(Debug)]
pub enum Declaration {
    Fixed(Operation),
    /// By the first source whose value is in the table.
    Translated {
        sources: OneOrMany<Source>,
        table: Vec<(Operation, OneOrMany<Pattern>)>,
        /// Whether a key's value that the table lacks replaces an operation, and not only the lack of one.
        overrules: bool,
    },
}

/// An operation of the conventions, or `structure` or `phase`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Operation {
    pub kind: Kind,
    /// `None` if the conventions have no name for it.
    #[serde(skip)]
    pub name: Option<&'static str>,
}

impl Operation {
    pub const STRUCTURE: Self = Self {
        kind: Kind::Structure,
        name: None,
    };
}

impl TryFrom<String> for Operation {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        let standard = OPERATIONS.map(|(name, kind)| (name, kind, Some(name)));
        let own = [Kind::Structure, Kind::Phase].map(|kind| (kind.name(), kind, None));
        let known = || standard.iter().chain(&own);
        match known().find(|(spelling, ..)| *spelling == word) {
            Some(&(_, kind, name)) => Ok(Self { kind, name }),
            None => Err(format!(
                "`{word}` is no operation such as `chat`, `execute_tool`, `invoke_agent` or `structure`{}",
                suggestion(&word, known().map(|(spelling, ..)| *spelling))
            )),
        }
    }
}

/// What a rule can say of a span beside its slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    Failed,
    Mirror,
    Mcp,
    AsksCalls,
    RunningTotal,
    Incomplete,
    Remainder,
    InputExcludesCache,
    InputIncludesCache,
    OutputExcludesReasoning,
    Normalised,
    StartOfParent,
}

/// A rule's keys as they are written, before they are checked against each other.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenRule {
    on: OneOrMany<Kind>,
    when: BTreeMap<Source, OneOrMany<Pattern>>,
    unless: BTreeMap<Source, OneOrMany<Pattern>>,
    overrule: bool,
    operation: Option<Operation>,
    translate: OneOrMany<Source>,
    /// Sorted by kind, so `structure` is tried last.
    to: BTreeMap<Operation, OneOrMany<Pattern>>,
    forget: OneOrMany<Slot>,
    read: BTreeMap<Slot, OneOrMany<Source>>,
    mark: OneOrMany<Mark>,
}

/// With `#[serde(try_from)]`, a mistake in any rule would get the line of the first.
impl<'de> Deserialize<'de> for DialectRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RuleVisitor)
    }
}

struct RuleVisitor;

impl<'de> Visitor<'de> for RuleVisitor {
    type Value = DialectRule;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a table under `[[rule]]`")
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<DialectRule, A::Error> {
        let written = WrittenRule::deserialize(MapAccessDeserializer::new(members))?;
        DialectRule::try_from(written).map_err(Error::custom)
    }
}

impl TryFrom<WrittenRule> for DialectRule {
    type Error = &'static str;

    fn try_from(rule: WrittenRule) -> Result<Self, Self::Error> {
        if rule.translate.is_empty() != rule.to.is_empty() {
            return Err(
                "`translate` names a source and `to` its values; a rule needs both or neither",
            );
        }
        if rule.read.contains_key(&Slot::Operation) {
            return Err(
                "a rule declares the operation with `operation` or `translate`, not with `read`",
            );
        }
        let declaration = match (rule.operation, rule.to.is_empty()) {
            (Some(_), false) => return Err("a rule has `operation` or `translate`, not both"),
            (Some(operation), true) => Some(Declaration::Fixed(operation)),
            (None, false) => Some(Declaration::Translated {
                sources: rule.translate,
                table: rule.to.into_iter().collect(),
                overrules: rule.overrule,
            }),
            (None, true) => None,
        };
        if declaration.is_none()
            && rule.forget.is_empty()
            && rule.read.is_empty()
            && rule.mark.is_empty()
        {
            return Err(
                "this rule does nothing: it needs `operation`, `translate`, `read`, `forget` or `mark`",
            );
        }
        let mut on = rule.on.to_vec();
        if declaration.is_some() && on.is_empty() && !rule.overrule {
            on = vec![Kind::Undeclared, Kind::Structure];
        }
        Ok(Self {
            on,
            when: conditions(rule.when),
            unless: conditions(rule.unless),
            declaration,
            forget: rule.forget.to_vec(),
            read: rule.read.into_iter().collect(),
            marks: rule.mark.to_vec(),
        })
    }
}

/// The cheapest to test come first.
fn conditions(written: BTreeMap<Source, OneOrMany<Pattern>>) -> Vec<RuleCondition> {
    let mut conditions: Vec<_> = written
        .into_iter()
        .map(|(source, patterns)| RuleCondition { source, patterns })
        .collect();
    conditions.sort_by_key(|condition| !condition.source.members.is_empty());
    conditions
}
