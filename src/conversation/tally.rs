//! Figures that add up from turns to conversations to the whole input, and can be taken out again.

use std::ops::{AddAssign, SubAssign};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::base::pack::{Unpacker, pack};
use crate::rules::{Effect, FindingKey, RuleId, Severity};

macro_rules! tally {
    ($($(#[$doc:meta])* $field:ident: $number:ty,)*) => {
        /// Sums are modular, so a tally may hold a correction such as "one call fewer". Real totals are far
        /// below the modulus: a span adds less than 2³³ tokens.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct Tally {
            $($(#[$doc])* pub $field: $number,)*
            /// How often each finding occurs, sorted.
            marks: SmallVec<(FindingKey, u32), 3>,
        }

        // Packed, each figure has one bit of a `u32`.
        const _: () = assert!([$(stringify!($field)),*].len() <= u32::BITS as usize);

        impl Tally {
            /// Most figures of one turn are 0, so a bit for each tells which of them follow.
            pub(super) fn pack(&self, into: &mut Vec<u8>) {
                let are_present = [$(self.$field != 0),*].into_iter().rev();
                pack(&are_present.fold(0u32, |bits, is_present| bits << 1 | u32::from(is_present)), into);
                $(if self.$field != 0 {
                    pack(&self.$field, into);
                })*
                pack(&self.marks, into);
            }

            pub(super) fn unpack(packed: &mut Unpacker<'_>) -> Self {
                let mut present: u32 = packed.take();
                Self {
                    $($field: take_if_present(packed, &mut present),)*
                    marks: packed.take(),
                }
            }
        }

        impl AddAssign<&Tally> for Tally {
            fn add_assign(&mut self, other: &Self) {
                $(self.$field = self.$field.wrapping_add(other.$field);)*
                for (mark, count) in other.marks() {
                    self.mark(mark, count);
                }
            }
        }

        impl SubAssign<&Tally> for Tally {
            fn sub_assign(&mut self, other: &Self) {
                $(self.$field = self.$field.wrapping_sub(other.$field);)*
                for (mark, count) in other.marks() {
                    self.mark(mark, count.wrapping_neg());
                }
            }
        }
    };
}

tally! {
    spans: u32,
    turns: u32,
    running: u32,
    /// The turns of coding agents. Those often run on a flat fee, so their cost is what the API would charge.
    coding_agent_turns: u32,
    agents: u32,
    tool_calls: u32,
    tool_attempts: u32,
    llm_calls: u32,
    orphans: u32,
    quarantined: u32,
    /// The quarantined spans whose tokens no other span has.
    held_spans: u32,
    /// The conversations for which the runtime's log has more tokens than the spans.
    short_of_log: u32,
    /// Of a whole input: the records and files that may have had spans, and could not be read.
    unread: u32,
    /// Of a whole input: the log records with the usage of a request that has no span.
    only_logged: u32,
    /// Each error once, however many spans it marked.
    failures: u32,
    /// The failures that no later work made good.
    unrecovered: u32,
    /// Spans with counted tokens whose model has no known price.
    unpriced: u32,
    input_tokens: u64,
    output_tokens: u64,
    cached_tokens: u64,
    held_input_tokens: u64,
    held_output_tokens: u64,
    naive_input_tokens: u64,
    naive_output_tokens: u64,
    /// The time spent in turns.
    nanos: u128,
    nanodollars: u128,
}

/// Uses up the lowest bit of `present`.
#[inline(always)]
fn take_if_present<'a, T: Deserialize<'a> + Default>(
    packed: &mut Unpacker<'a>,
    present: &mut u32,
) -> T {
    let is_present = *present & 1 == 1;
    *present >>= 1;
    if is_present {
        packed.take()
    } else {
        T::default()
    }
}

impl Tally {
    /// Only the first figure.
    pub(super) fn unpack_spans(packed: &mut Unpacker<'_>) -> u32 {
        let mut present: u32 = packed.take();
        take_if_present(packed, &mut present)
    }

    pub fn mark(&mut self, mark: FindingKey, count: u32) {
        match self.marks.binary_search_by_key(&mark, |(known, _)| *known) {
            Ok(at) if self.marks[at].1.wrapping_add(count) == 0 => drop(self.marks.remove(at)),
            Ok(at) => self.marks[at].1 = self.marks[at].1.wrapping_add(count),
            Err(at) if count != 0 => self.marks.insert(at, (mark, count)),
            Err(_) => {}
        }
    }

    /// Agents are counted distinct, and so do not add up.
    pub fn with_agents(self, agents: usize) -> Self {
        Self {
            agents: agents as u32,
            ..self
        }
    }

    pub fn marks(&self) -> impl Iterator<Item = (FindingKey, u32)> {
        self.marks.iter().copied()
    }

    pub fn count(&self, is_wanted: impl Fn(FindingKey) -> bool) -> u32 {
        self.marks()
            .filter(|(mark, _)| is_wanted(*mark))
            .map(|(_, count)| count)
            .sum()
    }

    pub fn of_severity(&self, severity: Severity) -> u32 {
        self.count(|mark| mark.severity == severity)
    }

    /// How often each rule was broken, by any emitter.
    pub fn counts_by_rule(&self) -> impl Iterator<Item = (RuleId, u32)> {
        self.marks
            .chunk_by(|(a, _), (b, _)| a.rule == b.rule)
            .map(|marks| (marks[0].0.rule, marks.iter().map(|(_, count)| count).sum()))
    }

    /// One finding of each rule that makes a conversation advisory.
    pub fn demoting(&self) -> impl Iterator<Item = FindingKey> {
        self.marks
            .chunk_by(|(a, _), (b, _)| a.rule == b.rule)
            .filter_map(|marks| {
                marks
                    .iter()
                    .find(|(mark, _)| mark.effect == Effect::Demotes)
            })
            .map(|(mark, _)| *mark)
    }

    /// The rules that make a conversation advisory.
    pub fn reasons(&self) -> impl Iterator<Item = RuleId> {
        self.demoting().map(|mark| mark.rule)
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens
    }

    pub fn naive_tokens(&self) -> u64 {
        self.naive_input_tokens + self.naive_output_tokens
    }

    pub fn held_tokens(&self) -> u64 {
        self.held_input_tokens + self.held_output_tokens
    }

    /// `None` if there are tokens and none of them has a price.
    pub fn cost(&self) -> Option<u128> {
        (self.nanodollars > 0 || self.unpriced == 0).then_some(self.nanodollars)
    }
}
