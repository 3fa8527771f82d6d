//! The single questions that a query is made of.

use std::cmp::Ordering;

use serde_json::Value as Json;
use strum::EnumString;

use super::Query;
use super::text::Needle;
use crate::answer::Moment;
use crate::answer::records::{self, Wanted};
use crate::answer::scores::Score;
use crate::answer::triage::ProblemKind;
use crate::conversation::{Mode, Tally};
use crate::dialect::Kind;
use crate::rules::{RuleId, Severity};

#[derive(Clone, Debug)]
pub enum Term {
    Id(Needle),
    Mode(Mode),
    Running,
    Since(Moment),
    Until(Moment),
    Figure(Figure, Bound),
    Rule(RuleId),
    Severity(Severity),
    Failed,
    /// A failure of this type.
    Error(Needle),
    Problem(ProblemKind),
    Duration(Bound),
    Subject(NamedWork),
    /// A call's argument with this name, or any.
    Arguments(Option<String>, Test),
    Text(Needle),
    Attribute(Wanted, Test),
    /// Of the evaluation with this name, or of any.
    Score(Option<String>, Test),
}

impl Term {
    /// Otherwise it is about a conversation as a whole.
    pub fn is_about_spans(&self) -> bool {
        !matches!(
            self,
            Self::Id(_)
                | Self::Mode(_)
                | Self::Running
                | Self::Since(_)
                | Self::Until(_)
                | Self::Figure(..)
        )
    }

    /// What the input must have at all for this term to tell anything: in words, and as a term.
    pub fn precondition(&self) -> Option<(String, Self)> {
        let unqualified = |subject: &NamedWork| {
            Self::Subject(NamedWork {
                qualifiers: Vec::new(),
                ..subject.clone()
            })
        };
        Some(match self {
            Self::Subject(subject) if subject.kind == Kind::Agent => (
                format!("the agent `{}`", subject.name.text()),
                unqualified(subject),
            ),
            Self::Subject(subject) if subject.kind == Kind::Inference => (
                format!("the model `{}`", subject.name.text()),
                unqualified(subject),
            ),
            Self::Score(None, _) => ("a score".into(), Self::Score(None, Test::Exists)),
            Self::Score(Some(name), _) => (
                format!("the score `{name}`"),
                Self::Score(Some(name.clone()), Test::Exists),
            ),
            Self::Arguments(Some(name), _) => (
                format!("the argument `{name}`"),
                Self::Arguments(Some(name.clone()), Test::Exists),
            ),
            // `score` and `error` are looked for among the attributes only as a second meaning.
            Self::Attribute(wanted, _)
                if !wanted.name().starts_with("score") && wanted.name() != "error" =>
            {
                (
                    format!("the attribute `{}`", wanted.name()),
                    Self::Attribute(wanted.clone(), Test::Exists),
                )
            }
            _ => return None,
        })
    }

    /// Sums are at hand, spans must be analysed, and records must be read.
    pub fn effort(&self) -> u8 {
        match self {
            Self::Text(_) | Self::Arguments(..) | Self::Attribute(..) | Self::Score(..) => 2,
            Self::Subject(_) | Self::Error(_) => 1,
            _ => 0,
        }
    }
}

/// A tool's attempt, a model's request or an agent's span.
#[derive(Clone, Debug)]
pub struct NamedWork {
    pub kind: Kind,
    pub name: Needle,
    /// What must hold of that very span: `failed`, `duration` and `args` terms.
    pub qualifiers: Vec<Query>,
}

/// One of a conversation's totals.
#[derive(Clone, Copy, Debug, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Figure {
    Tokens,
    Cost,
    Turns,
    Calls,
}

impl Figure {
    pub fn of(self, tally: &Tally) -> f64 {
        match self {
            Self::Tokens => tally.tokens() as f64,
            Self::Cost => tally.nanodollars as f64 / 1e9,
            Self::Turns => tally.turns.into(),
            Self::Calls => tally.tool_calls.into(),
        }
    }
}

/// Which sides of a number are wanted.
#[derive(Clone, Copy, Debug)]
pub struct Bound {
    pub sides: &'static [Ordering],
    pub number: f64,
}

impl Bound {
    pub fn admits(self, value: f64) -> bool {
        let side = value.partial_cmp(&self.number);
        side.is_some_and(|side| self.sides.contains(&side))
    }
}

/// What is asked of a value.
#[derive(Clone, Debug)]
pub enum Test {
    Text(Needle),
    Number(Bound),
    /// That there is one.
    Exists,
}

impl Test {
    pub fn admits(&self, value: &Json) -> bool {
        match self {
            Self::Text(needle) => needle.matches_value(value),
            Self::Number(bound) => records::number(value).is_some_and(|own| bound.admits(own)),
            Self::Exists => !value.is_null(),
        }
    }

    /// `name` may be a path, such as `order.id`.
    pub fn admits_arguments(&self, name: Option<&str>, arguments: &Json) -> bool {
        match name {
            Some(name) => {
                let nested = || arguments.pointer(&format!("/{}", name.replace('.', "/")));
                let value = arguments.get(name).or_else(nested);
                value.is_some_and(|value| self.admits(value))
            }
            None => match arguments {
                Json::Object(members) => members.values().any(|value| self.admits(value)),
                other => self.admits(other),
            },
        }
    }

    /// By its value or its label.
    pub fn admits_score(&self, score: &Score) -> bool {
        self.admits(&score.value.into()) || self.admits(&score.label.as_deref().into())
    }
}
