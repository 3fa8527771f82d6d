//! Finds what in the arguments separates a tool's bad calls from its good ones.

use std::fmt;

use foldhash::{HashMap, HashSet};
use serde_json::Value as Json;

use super::executions::Execution;
use crate::base::text::unquoted;

/// Of a call, so many arguments are kept, and so much of each.
const KEYS: usize = 12;
const VALUE_BYTES: usize = 120;
/// A trait must be in this share of the bad calls, and this share of the calls with it must be bad.
const COVERAGE: f64 = 0.3;
const PRECISION: f64 = 0.9;
/// The greatest chance that calls which went bad at random would share it.
const CHANCE: f64 = 0.005;

/// A call's plain values by their dotted keys.
#[derive(Default)]
pub struct Arguments(Box<[(Box<str>, Box<str>)]>);

impl Arguments {
    pub fn of(arguments: &Json) -> Self {
        let (mut found, mut pending) = (Vec::new(), vec![(String::new(), arguments)]);
        while found.len() < KEYS
            && let Some((key, value)) = pending.pop()
        {
            match value {
                Json::Null => {}
                Json::Object(members) => {
                    let dot = if key.is_empty() { "" } else { "." };
                    let members = members.iter().take(KEYS).rev();
                    pending
                        .extend(members.map(|(name, inner)| (format!("{key}{dot}{name}"), inner)));
                }
                _ => {
                    let text = unquoted(value);
                    let key = if key.is_empty() { "the argument" } else { &key };
                    found.push((
                        key.into(),
                        text[..text.floor_char_boundary(VALUE_BYTES)].into(),
                    ));
                }
            }
        }
        Self(found.into())
    }

    fn get(&self, key: &str) -> Option<&str> {
        let found = self.0.iter().find(|(own, _)| **own == *key);
        found.map(|(_, value)| &**value)
    }

    /// All that could be said of them, each once.
    fn traits(&self) -> Vec<Trait<'_>> {
        let mut traits = Vec::new();
        for (key, value) in &self.0 {
            let mut add = |test| traits.push(Trait { key, test });
            add(Test::Given);
            add(Test::Is(value));
            let signs = value
                .char_indices()
                .filter(|(_, sign)| !sign.is_alphanumeric());
            for (at, sign) in signs.take(4).filter(|(at, _)| at + 1 < value.len()) {
                add(Test::StartsWith(&value[..at + sign.len_utf8()]));
            }
            if let Some(first_digit @ 1..) = value.find(|sign: char| sign.is_ascii_digit()) {
                add(Test::StartsWith(&value[..first_digit]));
            }
            for at in ['.', '@'].into_iter().filter_map(|sign| value.rfind(sign)) {
                add(Test::EndsWith(&value[at..]));
            }
            for word in value.split([' ', '/', ',']).filter(|word| word.len() > 2) {
                add(Test::Contains(word));
            }
            if !value.is_ascii() {
                add(Test::NotAscii);
            }
        }
        traits.sort_unstable();
        traits.dedup();
        traits
    }
}

/// Of two that separate equally well, the later says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Test<'a> {
    Absent,
    Given,
    NotAscii,
    Contains(&'a str),
    EndsWith(&'a str),
    StartsWith(&'a str),
    AtLeast(&'a str),
    Is(&'a str),
}

/// Something that is true of some calls' arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Trait<'a> {
    test: Test<'a>,
    key: &'a str,
}

impl Trait<'_> {
    pub fn holds_for(&self, call: &Execution) -> bool {
        let Some(value) = call.arguments.get(self.key) else {
            return self.test == Test::Absent && call.arguments_digest != 0;
        };
        match self.test {
            Test::Absent => false,
            Test::Given => true,
            Test::NotAscii => !value.is_ascii(),
            Test::Contains(word) => value.contains(word),
            Test::EndsWith(end) => value.ends_with(end),
            Test::StartsWith(start) => value.starts_with(start),
            Test::AtLeast(least) => number(value) >= number(least),
            Test::Is(whole) => value == whole,
        }
    }
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

impl fmt::Display for Trait<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.key;
        match self.test {
            Test::Absent => write!(formatter, "{key} is missing"),
            Test::Given => write!(formatter, "{key} is given"),
            Test::NotAscii => write!(formatter, "{key} has letters beyond ASCII"),
            Test::Contains(word) => write!(formatter, "{key} contains {word}"),
            Test::EndsWith(end) => write!(formatter, "{key} ends with {end}"),
            Test::StartsWith(start) => write!(formatter, "{key} starts with {}", start.trim_end()),
            Test::AtLeast(least) => write!(formatter, "{key} is {least} or more"),
            Test::Is("") => write!(formatter, "{key} is empty"),
            Test::Is(whole) => write!(formatter, "{key} is {whole}"),
        }
    }
}

/// The trait that most of the `bad` calls have and next to none of the `good`, beyond chance.
pub fn find<'a>(bad: &[&'a Execution], good: &[&'a Execution]) -> Option<Trait<'a>> {
    // A call that is tried again is no new evidence.
    let mut seen = HashSet::default();
    let mut bad = bad.to_vec();
    bad.retain(|call| seen.insert((call.place.conversation, call.arguments_digest)));
    // That so many calls, drawn blindly, are all bad.
    let chance = |drawn: usize| -> f64 {
        let is_bad =
            |before| (bad.len() - before) as f64 / (bad.len() + good.len() - before) as f64;
        (0..drawn).map(is_bad).product()
    };
    let separates = |candidate: Trait<'a>| {
        let in_bad = bad.iter().filter(|call| candidate.holds_for(call)).count();
        let is_shared = in_bad > 1 && in_bad as f64 >= COVERAGE * bad.len() as f64;
        if !is_shared || chance(in_bad) > CHANCE {
            return None;
        }
        let in_good = good.iter().filter(|call| candidate.holds_for(call)).count();
        let is_precise = in_bad as f64 >= PRECISION * (in_bad + in_good) as f64;
        is_precise.then(|| (in_bad - in_good, candidate))
    };
    let best = candidates(&bad, good)
        .into_iter()
        .filter_map(separates)
        .max();
    best.map(|(_, candidate)| candidate)
}

fn candidates<'a>(bad: &[&'a Execution], good: &[&'a Execution]) -> Vec<Trait<'a>> {
    let mut counts: HashMap<Trait<'a>, usize> = HashMap::default();
    for found in bad.iter().flat_map(|call| call.arguments.traits()) {
        *counts.entry(found).or_default() += 1;
    }
    counts.retain(|_, count| *count as f64 >= COVERAGE * bad.len() as f64);
    let mut candidates: Vec<_> = counts.into_keys().collect();
    for (key, _) in good.first().iter().flat_map(|call| &call.arguments.0) {
        candidates.push(Trait {
            key,
            test: Test::Absent,
        });
        // The smallest bad number above every good one.
        let numbers = |calls: &[&'a Execution]| -> Vec<(f64, &'a str)> {
            let values = calls.iter().filter_map(|call| call.arguments.get(key));
            values
                .filter_map(|text| Some((number(text)?, text)))
                .collect()
        };
        let most_good = numbers(good)
            .into_iter()
            .map(|(value, _)| value)
            .reduce(f64::max);
        let above = numbers(bad)
            .into_iter()
            .filter(|(value, _)| most_good.is_some_and(|most| *value > most));
        if let Some((_, least)) = above.min_by(|a, b| a.0.total_cmp(&b.0)) {
            candidates.push(Trait {
                key,
                test: Test::AtLeast(least),
            });
        }
    }
    candidates
}

/// `order_id starts with EU- in all 34 failures and in no success`.
pub fn sentence(
    found: Trait<'_>,
    bad: (&[&Execution], &str),
    good: (&[&Execution], &str),
) -> String {
    let among = |calls: &[&Execution]| calls.iter().filter(|call| found.holds_for(call)).count();
    let in_bad = match among(bad.0) {
        all if all == bad.0.len() => format!("all {all} {}", bad.1),
        some => format!("{some} of {} {}", bad.0.len(), bad.1),
    };
    let in_good = match among(good.0) {
        0 => "none".into(),
        some => some.to_string(),
    };
    format!(
        "{found} in {in_bad}, and in {in_good} of the {} {}",
        good.0.len(),
        good.1
    )
}

impl fmt::Display for Arguments {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self
            .0
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        formatter.write_str(&pairs.join(" "))
    }
}
