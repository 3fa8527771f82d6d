//! Decides a span's usage from its stated counts and the blocks found on it, and notes what does not add up.

use super::block::UsageBlock;
use super::iterations::Iterations;
use super::reported::Reported;
use super::search::{Reach, search};
use super::{Billing, LoggedUsage, Usage, nanodollars};
use crate::dialect::keys::KeyTable;
use crate::dialect::{Flags, Kind, Reading, Slot};
use crate::ingest::format::{Attribute, Value};

/// Parts of a span's name which suggest that it asked a model.
const REQUEST_WORDS: [&str; 6] = ["embed", "llm", "complet", "generat", "infer", "rerank"];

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
    if reading.kind == Kind::Inference && (settled.usage.input == 0 || settled.usage.output == 0) {
        note_missing_counts(reading, settled.usage);
    }
    settled
}

fn note_missing_counts(reading: &mut Reading<'_, '_>, usage: Usage) {
    if usage.is_zero() {
        // The counts may yet come in a log record.
        let is_undecided = reading.habits.input_excludes_cache.is_none();
        reading.flags.set(Flags::CACHE_UNDECIDED, is_undecided);
    } else {
        // A request that failed may well have had no output.
        let is_half = usage.input == 0 || !reading.flags.contains(Flags::FAILED);
        reading.flags.set(Flags::HALF_USAGE, is_half);
    }
}

pub fn of_log(reading: &Reading<'_, '_>, table: &KeyTable) -> LoggedUsage {
    let mut reported = stated(reading);
    let mut is_text_size = false;
    let mut iterations = None;
    if reading.is_unusual && !reading.flags.contains(Flags::STRICT) {
        let blocks = search(reading, table, Reach::Named).blocks;
        // Keys that no dialect knows are the rest of those that one does.
        if reported.usage.is_zero()
            && let Some(block) = fullest(&blocks, reading)
        {
            let known = reported;
            reported = block.reported(reading.habits);
            take_missing_parts(&mut reported, known);
            is_text_size = measures_text(block, reading);
        }
        let agreeing = complete(&mut reported, &blocks, reading);
        iterations = agreeing.iter().find_map(|block| block.iterations);
    }
    if reported.usage.is_zero() {
        return LoggedUsage {
            usage: reported.usage,
            reasoning: reported.reasoning,
            ..LoggedUsage::default()
        };
    }
    let usage = reported.normalised();
    let left_out = iterations.filter(|iterations| iterations.are_left_out_of(usage));
    LoggedUsage {
        usage: usage.plus(left_out.unwrap_or_default().compaction),
        reasoning: reported.reasoning,
        response: 0,
        shows_request: usage.input > 0 && !is_text_size,
        cache_evidence: reported.cache_evidence(usage),
        may_lack_reasoning: usage.output == reported.usage.output
            && (reported.reasoning == 0 || u64::from(reported.total) != usage.total()),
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
    let mut iterations = None;
    let mut rival = None;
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
            } else if reading.kind != Kind::Tool
                && !reading.flags.contains(Flags::MIRROR)
                && !measures_text(block, reading)
            {
                let usage = block.reported(reading.habits).normalised();
                billing.unread = [usage.input, usage.output];
                unread_keys = listed(block, reading);
                // An object may be passed on from anywhere, but keys of the span's own state its total.
                if !block.is_object {
                    reported.total = usage.input.saturating_add(usage.output);
                }
            }
        }
        let agreeing = complete(&mut reported, &found.blocks, reading);
        if reading.kind.is_model() && !found.is_displaced {
            iterations = own_iterations(&agreeing, &found.blocks);
            rival = rival_usage(&agreeing, &found.blocks, reading);
        }
        let mut tier = found.tier;
        for block in agreeing {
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
        let lacks_cache = reported.habits.input_excludes_cache == Some(true) && usage.cache() == 0;
        reading.flags.set(Flags::INPUT_EXCLUDES_CACHE, lacks_cache);
        if let Some(iterations) = iterations.filter(|found| found.are_left_out_of(usage)) {
            usage = usage.plus(iterations.compaction);
            // An advisor's tokens would get the wrong model's price, so they only mark the total.
            rival = Some(usage.plus(iterations.advisor));
        }
        if let Some(rival) = rival {
            check_rival(usage, rival, &mut billing, reading);
        }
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
fn fullest<'b, 'a>(
    blocks: &'b [UsageBlock<'a>],
    reading: &Reading<'_, '_>,
) -> Option<&'b UsageBlock<'a>> {
    let size = |block: &UsageBlock<'_>| block.reported(reading.habits).normalised().total();
    let whole = blocks.iter().filter(|block| block.is_whole());
    whole.max_by_key(|block| {
        (
            block.is_declared,
            block.is_billed(),
            block.has_input(),
            size(block),
        )
    })
}

/// Code that trims or budgets a prompt counts tokens too, and asks no model.
fn measures_text(block: &UsageBlock<'_>, reading: &Reading<'_, '_>) -> bool {
    let names_request = || {
        let name = reading.span.name.text().to_lowercase();
        REQUEST_WORDS.iter().any(|word| name.contains(word))
    };
    let names_model = |attribute: &Attribute<'_>| Value::String(attribute.key).contains("model");
    block.is_lone_count()
        && !reading.kind.is_model()
        && !names_request()
        && !reading.span.attributes.iter().any(names_model)
}

/// A request that stopped after its compaction has no other counts, so no block agrees with it.
fn own_iterations(agreeing: &[&UsageBlock<'_>], all: &[UsageBlock<'_>]) -> Option<Iterations> {
    let without_counts = all.iter().filter(|block| !block.is_whole());
    let mut own = agreeing.iter().copied().chain(without_counts);
    own.find_map(|block| block.iterations)
}

/// The largest usage object, if none has the span's input. Beside one that has, the others are a history's.
fn rival_usage(
    agreeing: &[&UsageBlock<'_>],
    all: &[UsageBlock<'_>],
    reading: &Reading<'_, '_>,
) -> Option<Usage> {
    if agreeing
        .iter()
        .any(|block| block.is_object && block.has_input())
    {
        return None;
    }
    all.iter()
        .filter(|block| block.is_object && block.is_named_usage && block.has_input())
        .map(|block| block.reported(reading.habits).normalised())
        .max_by_key(|usage| usage.total())
}

/// A rival with less is no contradiction: the span may sum a tool loop, and hold only its last response.
fn check_rival(usage: Usage, rival: Usage, billing: &mut Billing, reading: &mut Reading<'_, '_>) {
    if rival.input > usage.input || rival.output > usage.output {
        reading.flags |= Flags::TOTAL_UNREACHED;
    }
    if rival.total() > usage.total() {
        let total = rival.input.saturating_add(rival.output);
        billing.stated_total = billing.stated_total.max(total);
    }
}

/// Corrects the counts by the blocks that are of the same request, and returns those blocks.
fn complete<'b, 'a>(
    reported: &mut Reported,
    blocks: &'b [UsageBlock<'a>],
    reading: &Reading<'_, '_>,
) -> Vec<&'b UsageBlock<'a>> {
    let mut agreeing = Vec::new();
    if reported.usage.is_zero() {
        return agreeing;
    }
    let is_final = reported.habits.is_normalised;
    let (whole, parts): (Vec<&UsageBlock<'a>>, Vec<_>) =
        blocks.iter().partition(|block| block.is_whole());
    for block in parts {
        if !is_final {
            take_missing_parts(reported, block.reported(reading.habits));
        }
        agreeing.push(block);
    }
    for block in whole {
        let other = block.reported(reading.habits);
        let is_own = is_same_request(*reported, other);
        if is_own && !is_final {
            correct(reported, other);
        }
        // Anthropic's stream states the input at its start, and the output by itself at its end.
        let is_streams_end = block.is_named_usage && !block.has_input();
        if is_own || is_streams_end {
            if block.is_named_usage && !is_final {
                take_later_output(reported, other);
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

/// A stream's output grows, and some emitters keep the count of its first chunk.
fn take_later_output(own: &mut Reported, later: Reported) {
    if later.usage.output > own.normalised().output {
        own.usage.output = later.normalised().output;
        own.habits.output_excludes_reasoning &= later.reasoning == 0;
    }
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

fn listed<'a>(block: &UsageBlock<'a>, reading: &Reading<'_, 'a>) -> &'a str {
    let keys = block.keys.iter().filter(|key| !key.is_empty());
    let keys: Vec<_> = keys.map(|key| Value::String(key).text()).collect();
    reading.arena.alloc_str(&keys.join(", "))
}
