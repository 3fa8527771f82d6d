//! Decides a span's usage from its stated counts and the blocks found on it, and notes what does not add up.

use super::block::Block;
use super::reported::Reported;
use super::search::{Reach, search};
use super::{Billing, LoggedUsage, Usage, nanodollars};
use crate::dialect::keys::KeyTable;
use crate::dialect::{Flags, Kind, Reading, Slot};
use crate::ingest::format::Value;

/// All that a span says of its tokens.
pub struct Settled<'a> {
    pub usage: Usage,
    pub billing: Option<&'a Billing>,
    /// The keys of the usage that no dialect reads; empty if there is none.
    pub unread_keys: &'a str,
}

#[inline]
pub fn of_span<'a>(reading: &mut Reading<'_, 'a>, table: &KeyTable) -> Settled<'a> {
    let stated = stated(reading);
    let has_more = reading.is_unusual
        || stated.total > 0
        || reading.has(Slot::Usage)
        || reading.has(Slot::Cost)
        || reading.flags.contains(Flags::HAS_EVENTS);
    let settled = if has_more {
        with_blocks(reading, table, stated)
    } else {
        let usage = stated.normalised();
        reading.flags |= stated.cache_evidence(usage);
        Settled {
            usage,
            billing: None,
            unread_keys: "",
        }
    };
    if reading.kind == Kind::Inference && (settled.usage.input == 0) != (settled.usage.output == 0)
    {
        // A request that failed may well have had no output.
        let is_half = settled.usage.input == 0 || !reading.flags.contains(Flags::FAILED);
        reading.flags.set(Flags::HALF_USAGE, is_half);
    }
    settled
}

pub fn of_log(reading: &Reading<'_, '_>, table: &KeyTable) -> LoggedUsage {
    let mut reported = stated(reading);
    if reading.is_unusual && !reading.flags.contains(Flags::STRICT) {
        let blocks = search(reading, table, Reach::Named).blocks;
        // Keys that no dialect knows are the rest of those that one does.
        if reported.usage.is_zero()
            && let Some(block) = fullest(&blocks, reading)
        {
            let known = reported;
            reported = block.reported(reading.habits);
            take_missing_parts(&mut reported, known);
        }
        complete(&mut reported, &blocks, reading);
    }
    let usage = if reported.usage.is_zero() {
        reported.usage
    } else {
        reported.normalised()
    };
    LoggedUsage {
        usage,
        reasoning: reported.reasoning,
    }
}

#[inline]
fn stated(reading: &Reading<'_, '_>) -> Reported {
    let count = |slot| reading.count(slot).unwrap_or(0);
    Reported {
        usage: Usage {
            input: count(Slot::Input),
            output: count(Slot::Output),
            cache_read: count(Slot::CacheRead),
            cache_write: count(Slot::CacheWrite),
        },
        reasoning: count(Slot::Reasoning),
        total: count(Slot::Total),
        habits: reading.habits,
    }
}

fn with_blocks<'a>(
    reading: &mut Reading<'_, 'a>,
    table: &KeyTable,
    mut reported: Reported,
) -> Settled<'a> {
    let mut billing = Billing {
        stated_cost: stated_cost(reading),
        ..Billing::default()
    };
    let mut unread_keys = "";
    if !reading.flags.contains(Flags::STRICT) {
        let found = search(reading, table, reach(reading));
        if reported.usage.is_zero()
            && !found.is_displaced
            && let Some(block) = fullest(&found.blocks, reading)
        {
            if block.is_declared || reading.kind.is_model() {
                let known = reported;
                reported = block.reported(reading.habits);
                take_missing_parts(&mut reported, known);
            } else if reading.kind != Kind::Tool && !reading.flags.contains(Flags::MIRROR) {
                let usage = block.reported(reading.habits).normalised();
                billing.unread = [usage.input, usage.output];
                unread_keys = listed(block, reading);
                // An object may be passed on from anywhere, but keys of the span's own state its total.
                if !block.is_object {
                    reported.total = usage.input.saturating_add(usage.output);
                }
            }
        }
        let mut tier = found.tier;
        for block in complete(&mut reported, &found.blocks, reading) {
            billing.pool(&block.billing());
            tier = tier.or(block.tier());
        }
        if let Some(tier) = tier
            && !reading.has(Slot::ServiceTier)
            && !reported.usage.is_zero()
        {
            reading.set(Slot::ServiceTier, Value::literal(tier));
        }
    }
    let mut usage = reported.normalised();
    reading.flags |= reported.cache_evidence(usage);
    if !reported.habits.is_normalised {
        billing.stated_total = check_total(&mut usage, reported, reading);
        let lacks_reasoning =
            reported.habits.output_excludes_reasoning && usage.output == reported.usage.output;
        reading
            .flags
            .set(Flags::OUTPUT_EXCLUDES_REASONING, lacks_reasoning);
    }
    let billing = (billing != Billing::default()).then(|| &*reading.arena.alloc(billing));
    reading.flags.set(Flags::HAS_BILLING, billing.is_some());
    Settled {
        usage,
        billing,
        unread_keys,
    }
}

fn stated_cost(reading: &Reading<'_, '_>) -> Option<u64> {
    if !reading.has(Slot::Cost) {
        return None;
    }
    let cost = reading.get(Slot::Cost);
    let total = cost.structure(reading.arena).get(&["total", "total_cost"]);
    nanodollars(total.or(cost).number()?)
}

fn reach(reading: &Reading<'_, '_>) -> Reach {
    match reading.kind {
        Kind::Inference | Kind::Embeddings | Kind::Agent | Kind::Undeclared => Reach::Everywhere,
        _ if reading.flags.contains(Flags::UNKNOWN_OPERATION) => Reach::Everywhere,
        _ => Reach::Named,
    }
}

/// The block to go by when nothing is stated. A stream's blocks grow, so it is the largest.
fn fullest<'b, 'a>(blocks: &'b [Block<'a>], reading: &Reading<'_, '_>) -> Option<&'b Block<'a>> {
    let size = |block: &Block<'_>| block.reported(reading.habits).normalised().total();
    let whole = blocks.iter().filter(|block| block.is_whole());
    whole.max_by_key(|block| (block.is_declared, block.is_billed(), size(block)))
}

/// Corrects the counts by the blocks that are of the same request, and returns those blocks.
fn complete<'b, 'a>(
    reported: &mut Reported,
    blocks: &'b [Block<'a>],
    reading: &Reading<'_, '_>,
) -> Vec<&'b Block<'a>> {
    let mut agreeing = Vec::new();
    if reported.usage.is_zero() {
        return agreeing;
    }
    let is_final = reported.habits.is_normalised;
    let (whole, parts): (Vec<&Block<'a>>, Vec<_>) =
        blocks.iter().partition(|block| block.is_whole());
    for block in parts {
        if !is_final {
            take_missing_parts(reported, block.reported(reading.habits));
        }
        agreeing.push(block);
    }
    for block in whole {
        let other = block.reported(reading.habits);
        if is_same_request(*reported, other) {
            if !is_final {
                correct(reported, other);
            }
            agreeing.push(block);
        }
    }
    agreeing
}

fn is_same_request(own: Reported, other: Reported) -> bool {
    if own.usage.input == 0 && own.usage.cache() == 0 {
        return [other.usage.output, other.normalised().output].contains(&own.usage.output);
    }
    other.normalised().has_input(own.usage.input) || other.usage.input == own.usage.input
}

fn take_missing_parts(own: &mut Reported, other: Reported) {
    own.usage.cache_read = own.usage.cache_read.max(other.usage.cache_read);
    own.usage.cache_write = own.usage.cache_write.max(other.usage.cache_write);
    own.reasoning = own.reasoning.max(other.reasoning);
    if own.total == 0 {
        own.total = other.total;
    }
}

/// The provider's own object knows better than the emitter what the counts include.
fn correct(own: &mut Reported, provider: Reported) {
    let usage = provider.normalised();
    if usage.cache() > 0 || own.usage.input == 0 {
        own.usage.input = usage.input;
        own.habits.input_excludes_cache = Some(false);
    }
    // Some emitters write the total as the output.
    let output_is_copied = [0, provider.usage.output, provider.total].contains(&own.usage.output);
    if usage.output > 0 && (output_is_copied || usage.output == own.usage.output) {
        own.usage.output = usage.output;
        own.habits.output_excludes_reasoning &= provider.reasoning == 0;
    }
    take_missing_parts(own, provider);
}

/// Returns the stated total if the usage does not reach it, and else 0.
fn check_total(usage: &mut Usage, reported: Reported, reading: &mut Reading<'_, '_>) -> u32 {
    let gap = u64::from(reported.total).saturating_sub(usage.total()) as u32;
    if gap == 0 {
        return 0;
    }
    // Gemini's output count leaves out its thinking, and its total does not.
    let is_gemini = reading
        .get(Slot::Model)
        .or(reading.get(Slot::RequestModel))
        .contains("gemini");
    if reading.kind == Kind::Embeddings {
        usage.input = usage.input.saturating_add(gap);
    } else if usage.input > 0
        && reported.reasoning == 0
        && (is_gemini || reported.habits.output_excludes_reasoning)
    {
        usage.output = usage.output.saturating_add(gap);
    } else {
        reading.flags |= Flags::TOTAL_UNREACHED;
        return reported.total;
    }
    0
}

fn listed<'a>(block: &Block<'a>, reading: &Reading<'_, 'a>) -> &'a str {
    let keys = block.keys.iter().filter(|key| !key.is_empty());
    let keys: Vec<_> = keys.map(|key| Value::String(key).text()).collect();
    reading.arena.alloc_str(&keys.join(", "))
}
