//! Finds the blocks of counts on a span: in keys that no dialect knows, in JSON or a Python `repr`, and in events.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::block::UsageBlock;
use super::iterations::Iterations;
use super::nanodollars;
use super::words::{Count, Words};
use crate::dialect::keys::{KeyTable, before_index};
use crate::dialect::literal::{self, Lexeme, Lexemes};
use crate::dialect::{Reading, Slot};
use crate::ingest::format::{Attribute, Reader, Value};

/// Objects that lie deeper than this are passed over.
const DEPTH_LIMIT: usize = 32;
/// Of the blocks in a long stream or history, the last ones are kept.
const BLOCK_LIMIT: usize = 64;
/// No object with a count in it takes fewer bytes.
const SHORTEST_OBJECT: usize = 12;
const TIER_KEY_END: &[u8] = b"service_tier";

/// How much of a span to search.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// What its keys name as usage. Steps and chains hold whole histories, which only repeat their requests.
    Named,
    Everywhere,
}

#[derive(Default)]
pub struct FoundUsage<'a> {
    pub blocks: Vec<UsageBlock<'a>>,
    pub tier: Option<&'a str>,
    /// Whether `split` has moved this span's usage aside, because another span has it.
    pub is_displaced: bool,
}

pub fn search<'a>(reading: &Reading<'_, 'a>, table: &KeyTable, reach: Reach) -> FoundUsage<'a> {
    let mut search = UsageSearch {
        table,
        reach,
        found: FoundUsage::default(),
    };
    if reading.has(Slot::Usage) {
        search.literal(b"usage", reading.get(Slot::Usage), Holder::Declared);
    }
    search.attributes(&reading.span.attributes);
    if reach == Reach::Everywhere && may_hold_counts(reading.span.events) {
        Reader::entries(reading.span.events, reading.arena, |event| {
            // Anthropic's stream has its usage in `message_start` and `message_delta`.
            let is_message = event.name.contains("message") && !event.name.contains("message_");
            if !is_input(event.name.bytes()) && !is_message {
                search.attributes_of_event(&event.attributes);
            }
        });
    }
    search.found
}

/// What is known of a value that may hold usage.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    /// The dialect says that the usage is in it.
    Declared,
    /// A model wrote some of it, so only an object that is named as usage counts.
    Reply,
    Unknown,
}

struct UsageSearch<'r, 'a> {
    table: &'r KeyTable,
    reach: Reach,
    found: FoundUsage<'a>,
}

/// An object that is being read.
struct OpenObject {
    /// What its name adds to those of its members, if it only details the block around it.
    inherited: Words,
    has_own_block: bool,
    /// Whether its name, or that of the block that it details, says that it is usage.
    is_usage: bool,
}

impl<'a> UsageSearch<'_, 'a> {
    fn attributes(&mut self, attributes: &[Attribute<'a>]) {
        let mut loose = UsageBlock::default();
        for attribute in attributes {
            match self
                .table
                .get(attribute.key)
                .and_then(|meaning| meaning.slot)
            {
                None => self.attribute(attribute, &mut loose),
                Some(Slot::Reply) => self.reply(attribute),
                Some(_) => {}
            }
        }
        self.keep(loose);
    }

    /// Dialects' keys fill slots only from the span itself, so in an event their counts are still to be found.
    fn attributes_of_event(&mut self, attributes: &[Attribute<'a>]) {
        let mut loose = UsageBlock::default();
        for attribute in attributes {
            match self
                .table
                .get(attribute.key)
                .and_then(|meaning| meaning.slot)
            {
                Some(Slot::Reply) => self.reply(attribute),
                Some(slot) if slot >= Slot::Prompt => {}
                _ => self.attribute(attribute, &mut loose),
            }
        }
        self.keep(loose);
    }

    fn reply(&mut self, attribute: &Attribute<'a>) {
        if self.reach == Reach::Everywhere && may_hold_counts(attribute.value) {
            self.literal(attribute.key, attribute.value, Holder::Reply);
        }
    }

    /// `loose` gathers the counts that are attributes of their own.
    fn attribute(&mut self, attribute: &Attribute<'a>, loose: &mut UsageBlock<'a>) {
        let Attribute { key, value } = *attribute;
        if key.starts_with(b"tracetail.") {
            self.found.is_displaced |= key.starts_with(b"tracetail.original.");
        } else if value.bytes().first().is_some_and(u8::is_ascii_digit) {
            if names_usage(key) && before_index(key) == key {
                add_attribute(key, value, loose);
            }
        } else if key.ends_with(TIER_KEY_END) {
            self.note_tier(value.bytes());
        } else {
            let is_worth_reading =
                names_usage(key) || self.reach == Reach::Everywhere && may_hold_counts(value);
            if is_worth_reading && !is_input(key) {
                let is_message = before_index(key) != key || Words::of(key).contains(Words::OUTPUT);
                self.literal(
                    key,
                    value,
                    if is_message {
                        Holder::Reply
                    } else {
                        Holder::Unknown
                    },
                );
            }
        }
    }

    fn literal(&mut self, key: &'a [u8], value: Value<'a>, holder: Holder) {
        let Some(text) = literal::text_of(value) else {
            return;
        };
        let last_part = key.rsplit(|byte| *byte == b'.').next().unwrap_or_default();
        let outermost = Words::of(last_part);
        let new_block = UsageBlock::object(key, holder == Holder::Declared);
        // The frame and block at the bottom take what lies outside any bracket, as in `id='r1' usage=Usage(…)`.
        let mut frames = vec![OpenObject {
            inherited: Words::empty(),
            has_own_block: false,
            is_usage: false,
        }];
        let mut blocks = vec![new_block];
        let mut lexemes = Lexemes::new(&text);
        while let Some(lexeme) = lexemes.next() {
            let depth = frames.len();
            let (Some(frame), Some(block)) = (frames.last_mut(), blocks.last_mut()) else {
                return;
            };
            match lexeme {
                Lexeme::Scalar { name, text, .. } => self.scalar(name, text, frame, block, holder),
                Lexeme::Open {
                    name: b"iterations",
                } if frame.is_usage => {
                    block.iterations = Iterations::read(&mut lexemes);
                }
                Lexeme::Open { name } => {
                    let words = if depth == 1 {
                        Words::of(name) | outermost
                    } else {
                        Words::of(name)
                    };
                    match frame.enter(name, words) {
                        Some(inner) if depth < DEPTH_LIMIT => {
                            if inner.has_own_block {
                                let mut own = new_block;
                                own.is_named_usage =
                                    inner.is_usage && !names_a_sum(name) && !names_a_sum(key);
                                blocks.push(own);
                            }
                            frames.push(inner);
                        }
                        _ => lexemes.skip_to_close(),
                    }
                }
                Lexeme::Close if depth == 1 => {}
                Lexeme::Close => {
                    if frames.pop().is_some_and(|closed| closed.has_own_block) {
                        self.keep(blocks.pop().unwrap_or_default());
                    }
                }
            }
        }
        // An object that is cut short may have lost counts or digits.
        if let ([_], [outermost]) = (&frames[..], &blocks[..]) {
            self.keep(*outermost);
        }
    }

    fn scalar(
        &mut self,
        name: &[u8],
        text: &[u8],
        frame: &mut OpenObject,
        block: &mut UsageBlock<'a>,
        holder: Holder,
    ) {
        match name {
            b"service_tier" | b"serviceTier" => return self.note_tier(text),
            b"speed" if frame.is_usage && text == b"fast" => return self.found.tier = Some("fast"),
            // Gemini lists its details as `{"modality": "AUDIO", "tokenCount": 9}`.
            b"modality" => return frame.inherited |= Words::of(text),
            _ if !text.first().is_some_and(u8::is_ascii_digit) => return,
            _ => {}
        }
        let number = Value::String(text);
        if name == b"cost" && frame.is_usage {
            block.cost = number.number().and_then(nanodollars);
            return;
        }
        let words = Words::of(name) | frame.inherited;
        let is_count = frame.is_usage
            || name.ends_with(b"eval_count")
            || holder != Holder::Reply && words.contains(Words::TOKENS);
        if is_count && !name.is_empty() {
            add_count(words, number, block);
        }
    }

    fn note_tier(&mut self, tier: &[u8]) {
        let known = ["flex", "priority", "batch", "fast", "ultrafast"];
        let tier = known
            .into_iter()
            .find(|known| known.as_bytes().eq_ignore_ascii_case(tier));
        self.found.tier = self.found.tier.or(tier);
    }

    fn keep(&mut self, block: UsageBlock<'a>) {
        if block.is_empty() {
            return;
        }
        if self.found.blocks.len() == BLOCK_LIMIT {
            self.found.blocks.pop();
        }
        self.found.blocks.push(block);
    }
}

impl OpenObject {
    /// The frame of a member with this name; `None` if no usage can be in it.
    fn enter(&self, name: &[u8], words: Words) -> Option<Self> {
        let is_part = words.intersects(Words::ANY_INPUT | Words::ANY_OUTPUT | Words::CACHE)
            && words.intersects(Words::TOKENS | Words::DETAILS)
            || self.is_usage && words.intersects(Words::CACHE | Words::TOOL)
            || name.is_empty() && !self.inherited.is_empty();
        if words.intersects(Words::CONTENT | Words::COST | Words::NOT_USED)
            || words - Words::QUALIFIED == Words::INPUT
        {
            None
        } else if is_part {
            let mut inherited = self.inherited | words;
            inherited.set(Words::WITHIN_INPUT, inherited.intersects(Words::ANY_INPUT));
            Some(Self {
                inherited,
                has_own_block: false,
                is_usage: true,
            })
        } else {
            Some(Self {
                inherited: words & Words::BILLED,
                has_own_block: true,
                is_usage: words.intersects(Words::USAGE | Words::TOKENS | Words::BILLED),
            })
        }
    }
}

fn add_count(words: Words, number: Value<'_>, block: &mut UsageBlock<'_>) -> Option<Count> {
    let count = words.count()?;
    block.add(count, words, number.whole()?.try_into().ok()?);
    Some(count)
}

fn add_attribute<'a>(key: &'a [u8], number: Value<'_>, block: &mut UsageBlock<'a>) {
    let words = Words::of(key);
    if words - (Words::TOTAL | Words::USAGE | Words::QUALIFIED) == Words::COST {
        let is_whole_cost = [&b"cost"[..], b"usd", b"total"]
            .iter()
            .any(|end| key.ends_with(end));
        if is_whole_cost {
            block.cost = block.cost.max(number.number().and_then(nanodollars));
        }
    } else if words.intersects(Words::TOKENS | Words::USAGE) {
        let count = add_count(words, number, block);
        if matches!(count, Some(Count::Input | Count::Output)) && words.contains(Words::USAGE) {
            block.is_named_usage |= !names_a_sum(key);
        }
        match count {
            Some(Count::Input) => block.keys[0] = key,
            Some(Count::Output) => block.keys[1] = key,
            Some(Count::Total) if block.keys[0].is_empty() => block.keys[0] = key,
            _ => {}
        }
    }
}

/// As in `totalUsage`, `accumulated_usage` or `session.usage`.
fn names_a_sum(name: &[u8]) -> bool {
    name.windows(5)
        .any(|part| matches!(part, b"total" | b"Total" | b"cumul" | b"essio"))
}

/// A quick test of an attribute that no dialect knows, which spares plain HTTP and database spans the search.
#[inline]
pub fn may_be_in(attribute: &Attribute<'_>) -> bool {
    attribute.value.bytes().len() >= SHORTEST_OBJECT
        || names_usage(attribute.key)
        || attribute.key.ends_with(TIER_KEY_END)
}

/// A quick test, in either letter case, that spares most keys the splitting into words.
#[inline]
fn names_usage(key: &[u8]) -> bool {
    // With no early exit, this compiles to vector instructions.
    let mut has_sign = false;
    for part in key.array_windows() {
        has_sign |= (part == b"oken") | (part == b"sage") | (part == b"cost") | (part == b"OKEN");
    }
    has_sign && !key.ends_with(b"message")
}

/// A quick test that spares most values the reading.
fn may_hold_counts(value: Value<'_>) -> bool {
    static SIGNS: LazyLock<[Finder<'_>; 2]> =
        LazyLock::new(|| ["oken", "eval_count"].map(Finder::new));
    value.bytes().len() >= SHORTEST_OBJECT
        && SIGNS.iter().any(|sign| sign.find(value.bytes()).is_some())
}

/// What went into a request holds the usage of earlier ones, if any.
fn is_input(name: &[u8]) -> bool {
    let words = Words::of(name);
    let is_request = name.windows(7).any(|part| part == b"request");
    !words.intersects(Words::USAGE | Words::TOKENS)
        && (is_request || words.intersects(Words::ANY_INPUT | Words::CONTENT))
}
