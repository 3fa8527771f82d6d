//! Finds what in the arguments separates a tool's bad calls from its good ones.

use std::fmt;

use foldhash::{HashMap, HashSet};
use serde_json::Value as Json;

use super::executions::Execution;

/// Of a call, so many arguments are kept, and so much of each.
const KEYS: usize = 12;
const VALUE_BYTES: usize = 120;
/// A trait must be in this share of the bad calls, and this share of the calls with it must be bad.
const COVERAGE: f64 = 0.3;
const PRECISION: f64 = 0.9;
/// One that nearly all bad calls have may be less precise.
const NEARLY_ALL: f64 = 0.9;
const LOW_PRECISION: f64 = 0.5;
/// A whole value needs less coverage, since several of them may be bad.
const COVERAGE_OF_VALUE: f64 = 0.1;
/// The greatest chance that calls which went bad at random would share it.
const CHANCE: f64 = 0.005;
/// A longer value has no form.
const FORM_BYTES: usize = 24;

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
                    let mut text = String::new();
                    write_plain(value, &mut text);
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

    pub fn get(&self, key: &str) -> Option<&str> {
        let found = self.0.iter().find(|(own, _)| **own == *key);
        found.map(|(_, value)| &**value)
    }

    /// All that could be said of them, each once.
    fn traits(&self) -> Vec<Trait<'_>> {
        let mut traits = Vec::new();
        for (key, value) in &self.0 {
            let mut add = |test| traits.push(Trait { key, test });
            add(TraitTest::Given);
            add(TraitTest::Is(value));
            let signs = value
                .char_indices()
                .filter(|(_, sign)| !sign.is_alphanumeric());
            for (at, sign) in signs.take(4).filter(|(at, _)| at + 1 < value.len()) {
                add(TraitTest::StartsWith(&value[..at + sign.len_utf8()]));
            }
            if let Some(first_digit @ 1..) = value.find(|sign: char| sign.is_ascii_digit()) {
                add(TraitTest::StartsWith(&value[..first_digit]));
            }
            for at in ['.', '@'].into_iter().filter_map(|sign| value.rfind(sign)) {
                add(TraitTest::EndsWith(&value[at..]));
            }
            let words = value.split([' ', '/', ',', '"', '\'', '[', ']', '{', '}', '(', ')']);
            for word in words.filter(|word| word.len() > 2) {
                add(TraitTest::Contains(word));
            }
            if let Some(form) = ValueForm::of(value) {
                add(TraitTest::HasForm(form));
            }
            if !value.is_ascii() {
                add(TraitTest::NotAscii);
            }
        }
        traits.sort_unstable();
        traits.dedup();
        traits
    }
}

/// A list as its values with commas between them, up to about the length that is kept.
fn write_plain(value: &Json, text: &mut String) {
    let mut pending = vec![value];
    while text.len() < VALUE_BYTES
        && let Some(value) = pending.pop()
    {
        let comma = if text.is_empty() { "" } else { ", " };
        match value {
            Json::Array(items) => pending.extend(items.iter().take(VALUE_BYTES).rev()),
            Json::Object(members) => pending.extend(members.values().take(KEYS).rev()),
            Json::String(own) => text.extend([comma, &own[..own.floor_char_boundary(VALUE_BYTES)]]),
            other => text.extend([comma, &other.to_string()]),
        }
    }
}

/// How a date, a code or a telephone number is written: `##/##/####`. It is filled up with spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct ValueForm([u8; FORM_BYTES]);

impl ValueForm {
    fn of(value: &str) -> Option<Self> {
        let has = |is_wanted: fn(&u8) -> bool| value.as_bytes().iter().any(is_wanted);
        if value.len() > FORM_BYTES
            || !value.is_ascii()
            || !has(u8::is_ascii_digit)
            || !has(u8::is_ascii_punctuation)
        {
            return None;
        }
        let mut form = [b' '; FORM_BYTES];
        for (own, byte) in form.iter_mut().zip(value.bytes()) {
            *own = match byte {
                b'0'..=b'9' => b'#',
                _ if byte.is_ascii_alphabetic() => b'x',
                _ => byte,
            };
        }
        Some(Self(form))
    }
}

/// Of two that separate equally well, the later says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum TraitTest<'a> {
    Absent,
    Given,
    NotAscii,
    HasForm(ValueForm),
    Contains(&'a str),
    EndsWith(&'a str),
    StartsWith(&'a str),
    AtLeast(&'a str),
    Is(&'a str),
}

/// Something that is true of some calls' arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Trait<'a> {
    test: TraitTest<'a>,
    pub key: &'a str,
}

impl Trait<'_> {
    pub fn holds_for(&self, call: &Execution) -> bool {
        let Some(value) = call.arguments.get(self.key) else {
            return self.test == TraitTest::Absent && call.arguments_digest != 0;
        };
        match self.test {
            TraitTest::Absent => false,
            TraitTest::Given => true,
            TraitTest::NotAscii => !value.is_ascii(),
            TraitTest::HasForm(form) => ValueForm::of(value) == Some(form),
            TraitTest::Contains(word) => value.contains(word),
            TraitTest::EndsWith(end) => value.ends_with(end),
            TraitTest::StartsWith(start) => value.starts_with(start),
            TraitTest::AtLeast(least) => number(value) >= number(least),
            TraitTest::Is(whole) => value == whole,
        }
    }

    /// Whether it could be true of a stretch of time only because ids and dates rise.
    pub fn may_follow_the_clock(&self) -> bool {
        match self.test {
            TraitTest::Absent | TraitTest::Given | TraitTest::NotAscii => false,
            TraitTest::AtLeast(_) | TraitTest::HasForm(_) => true,
            TraitTest::Is(whole) => whole.starts_with(|sign: char| sign.is_ascii_digit()),
            TraitTest::Contains(part) | TraitTest::EndsWith(part) | TraitTest::StartsWith(part) => {
                part.contains(|sign: char| sign.is_ascii_digit())
            }
        }
    }

    /// Whether `count` of all the bad calls are enough to have it.
    fn covers(&self, count: usize, all: usize) -> bool {
        let share = count as f64 / all as f64;
        let is_value = matches!(self.test, TraitTest::Is(_));
        count > 1 && share >= COVERAGE || is_value && count > 2 && share >= COVERAGE_OF_VALUE
    }
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

impl fmt::Display for Trait<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.key;
        match self.test {
            TraitTest::Absent => write!(formatter, "{key} is missing"),
            TraitTest::Given => write!(formatter, "{key} is given"),
            TraitTest::NotAscii => write!(formatter, "{key} has letters beyond ASCII"),
            TraitTest::HasForm(ValueForm(form)) => write!(
                formatter,
                "{key} has the form {}",
                String::from_utf8_lossy(form.trim_ascii_end())
            ),
            TraitTest::Contains(word) => write!(formatter, "{key} contains {word}"),
            TraitTest::EndsWith(end) => write!(formatter, "{key} ends with {end}"),
            TraitTest::StartsWith(start) => {
                write!(formatter, "{key} starts with {}", start.trim_end())
            }
            TraitTest::AtLeast(least) => write!(formatter, "{key} is {least} or more"),
            TraitTest::Is("") => write!(formatter, "{key} is empty"),
            TraitTest::Is(whole) => write!(formatter, "{key} is {whole}"),
        }
    }
}

/// The trait that most of the `bad` calls have and few of the `good`, beyond chance.
pub fn find<'a>(bad: &[&'a Execution], good: &[&'a Execution]) -> Option<Trait<'a>> {
    // A call that is tried again is no new evidence.
    let mut seen = HashSet::default();
    let mut bad = bad.to_vec();
    bad.retain(|call| seen.insert((call.place.conversation, call.arguments_digest)));
    // At most this likely, `in_bad` calls are bad among those and `in_good` more, drawn blindly.
    let log_chance = |in_bad: usize, in_good: usize| -> f64 {
        let factor = |before: usize| {
            let is_bad = (bad.len() - before) as f64 / (bad.len() + good.len() - before) as f64;
            let orders = (in_good + before + 1) as f64 / (before + 1) as f64;
            (is_bad * orders).ln()
        };
        (0..in_bad).map(factor).sum()
    };
    let separates = |candidate: Trait<'a>| {
        let in_bad = bad.iter().filter(|call| candidate.holds_for(call)).count();
        if !candidate.covers(in_bad, bad.len()) || log_chance(in_bad, 0) > CHANCE.ln() {
            return None;
        }
        let is_nearly_all = in_bad as f64 >= NEARLY_ALL * bad.len() as f64;
        let precision = if is_nearly_all {
            LOW_PRECISION
        } else {
            PRECISION
        };
        let allowed = (in_bad as f64 / precision).round() as usize - in_bad;
        let with_it = good.iter().filter(|call| candidate.holds_for(call));
        let in_good = with_it.take(allowed + 1).count();
        let is_telling = in_good <= allowed && log_chance(in_bad, in_good) <= CHANCE.ln();
        is_telling.then(|| (in_bad - in_good, candidate))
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
    counts.retain(|found, count| found.covers(*count, bad.len()));
    let mut candidates: Vec<_> = counts.into_keys().collect();
    for (key, _) in good.first().iter().flat_map(|call| &call.arguments.0) {
        candidates.push(Trait {
            key,
            test: TraitTest::Absent,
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
                test: TraitTest::AtLeast(least),
            });
        }
    }
    candidates
}

/// `currency is JPY or KRW`.
pub fn any_of(traits: &[Trait<'_>]) -> String {
    let mut traits = traits.to_vec();
    traits.sort_unstable();
    let mut phrases = Vec::new();
    let mut follows_value = false;
    for found in traits {
        phrases.push(match found.test {
            TraitTest::Is(whole) if follows_value => whole.into(),
            _ => found.to_string(),
        });
        follows_value = matches!(found.test, TraitTest::Is(whole) if !whole.is_empty());
    }
    phrases.join(" or ")
}

/// `order_id starts with EU- in all 34 failures and in no success`.
pub fn sentence(
    traits: &[Trait<'_>],
    bad: (&[&Execution], &str),
    good: (&[&Execution], &str),
) -> String {
    let has_one = |call: &Execution| traits.iter().any(|found| found.holds_for(call));
    let among = |calls: &[&Execution]| calls.iter().filter(|call| has_one(call)).count();
    let in_bad = match among(bad.0) {
        all if all == bad.0.len() => format!("all {all} {}", bad.1),
        some => format!("{some} of {} {}", bad.0.len(), bad.1),
    };
    let in_good = match among(good.0) {
        0 => "none".into(),
        some => some.to_string(),
    };
    format!(
        "{} in {in_bad}, and in {in_good} of the {} {}",
        any_of(traits),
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
