//! From what the user typed to terms.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::sync::LazyLock;

use regex::Regex;

use super::{Bound, Filter, Needle, Term, Test};
use crate::base::text::closest;
use crate::base::units::{parse_amount, parse_duration};
use crate::conversation::{Mode, Tally};
use crate::dialect::Kind;
use crate::rules::{RuleId, Severity};

/// Each kind of term, as an example and its meaning.
pub const FIELDS: [(&str, &str); 13] = [
    (
        "lisbon  \"two words\"",
        "text in ids, names, messages, arguments and results",
    ),
    (
        "tool:search_flights",
        "a call of a tool with this in its name; also model: and agent:",
    ),
    (
        "failed",
        "a failure; beside tool:, model: or agent:, one of that very span",
    ),
    (
        "duration>5s",
        "a turn this long; beside tool:, model: or agent:, that very span",
    ),
    (
        "tokens>10k",
        "a conversation's total; also cost, turns and calls, with > >= < <= =",
    ),
    ("id:trip", "a conversation with this in its id"),
    ("mode:advisory", "or authoritative"),
    ("rule:orphan", "a finding with this code"),
    (
        "severity:error",
        "a finding that is an error, a warning or a note",
    ),
    ("running", "a turn that has not ended"),
    ("since:10m", "active within this time"),
    (
        "user.id:42",
        "any attribute of a span or resource; also with > and <",
    ),
    ("-term", "the opposite of any term; ! does the same"),
];

const NAMES: [&str; 13] = [
    "tool", "model", "agent", "duration", "tokens", "cost", "turns", "calls", "id", "mode", "rule",
    "severity", "since",
];

/// A sign, a field with its operator, and a value that is quoted or bare.
static TERM: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"([-!])?(?:([A-Za-z_][A-Za-z0-9_.-]*)(>=|<=|[:=<>]))?(?:"([^"]*)("?)|([^ \t]*))"#)
        .ok()
});

impl Filter {
    /// The error says what a term lacks, so that it can stand beside a query that is half typed.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut terms = Vec::new();
        for found in TERM
            .iter()
            .flat_map(|term| term.captures_iter(text))
            .filter(|found| !found[0].is_empty())
        {
            let part = |index| found.get(index).map(|part| part.as_str());
            let value = part(4).or(part(6)).unwrap_or_default();
            let test = match (part(2).zip(part(3)), value.to_lowercase().as_str()) {
                _ if part(5) == Some("") => return Err("the quote is not closed".into()),
                // The start of a pasted message, such as `Error:`.
                (Some((word, ":")), "") if !NAMES.contains(&word) && !word.contains('.') => {
                    Test::Text(Needle::new(word)?)
                }
                (_, "") => return Err(format!("`{}` needs a value", &found[0])),
                // An address is no field.
                (Some((field, ":")), _) if value.starts_with("//") => {
                    Test::Text(Needle::new(&format!("{field}:{value}"))?)
                }
                (Some((field, operator)), _) => field_test(field, operator, value)?,
                (None, "failed") if part(4).is_none() => Test::Failed,
                (None, "running") if part(4).is_none() => Test::Running,
                (None, _) => Test::Text(Needle::new(value)?),
            };
            terms.push(Term {
                test,
                is_negated: part(1).is_some(),
            });
        }
        terms.sort_by_key(|term| {
            (
                matches!(term.test, Test::Text(_) | Test::Attribute(..)),
                matches!(term.test, Test::Subject(..)),
            )
        });
        Ok(Self { terms })
    }
}

fn field_test(field: &str, operator: &str, value: &str) -> Result<Test, String> {
    let sides: &[Ordering] = match operator {
        ">" => &[Greater],
        ">=" => &[Greater, Equal],
        "<" => &[Less],
        "<=" => &[Less, Equal],
        _ => &[Equal],
    };
    let figure = |figure: fn(&Tally) -> f64| {
        Ok(Test::Figure(
            figure,
            Bound {
                sides,
                number: parse_amount(value)?,
            },
        ))
    };
    let starts = |name: &str| name.starts_with(&value.to_lowercase());
    match (field.to_lowercase().as_str(), sides == [Equal]) {
        ("tokens", _) => figure(|tally| tally.tokens() as f64),
        ("cost", _) => figure(|tally| tally.nanodollars as f64 / 1e9),
        ("turns", _) => figure(|tally| tally.turns.into()),
        ("calls", _) => figure(|tally| tally.tool_calls.into()),
        ("duration", _) => Ok(Test::Duration(Bound {
            sides,
            number: parse_duration(value)? as f64,
        })),
        ("tool", true) => Ok(Test::Subject(Kind::Tool, Needle::new(value)?)),
        ("model", true) => Ok(Test::Subject(Kind::Inference, Needle::new(value)?)),
        ("agent", true) => Ok(Test::Subject(Kind::Agent, Needle::new(value)?)),
        ("id", true) => Ok(Test::Id(Needle::new(value)?)),
        ("rule", true) => RuleId::parse(value).map(Test::Rule),
        ("since", true) => parse_duration(value).map(Test::Since),
        ("mode", true) => {
            let mode = [Mode::Advisory, Mode::Authoritative]
                .into_iter()
                .find(|mode| starts(mode.name()));
            mode.map(Test::Mode)
                .ok_or_else(|| "a mode is authoritative or advisory".into())
        }
        ("severity", true) => {
            let severity = [Severity::Error, Severity::Warning, Severity::Note]
                .into_iter()
                .find(|severity| starts(severity.name()));
            severity
                .map(Test::Severity)
                .ok_or_else(|| "a severity is error, warning or note".into())
        }
        (name, false) if NAMES.contains(&name) => Err(format!("`{name}` takes `:`")),
        (name, is_equality) => match closest(name, NAMES)
            .filter(|known| strsim::damerau_levenshtein(name, known) == 1)
        {
            Some(known) => Err(format!(
                "there is no field `{field}`; did you mean `{known}`?"
            )),
            None if is_equality => Ok(Test::Attribute(
                Needle::new(field)?,
                Ok(Needle::new(value)?),
            )),
            None => Ok(Test::Attribute(
                Needle::new(field)?,
                Err(Bound {
                    sides,
                    number: parse_amount(value)?,
                }),
            )),
        },
    }
}
