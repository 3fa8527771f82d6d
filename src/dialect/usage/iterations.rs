//! Anthropic's `usage.iterations`. The counts around that list leave out its compactions and its advisor.

use super::Usage;
use super::words::{Count, Words};
use crate::dialect::literal::{Lexeme, Lexemes};
use crate::ingest::format::Value;

#[derive(Clone, Copy, Default)]
pub struct Iterations {
    /// The output of the entries that the counts around the list include.
    answer_output: u32,
    pub compaction: Usage,
    /// Another model's, at its own price.
    pub advisor: Usage,
}

impl Iterations {
    /// Reads a list that has just been opened, to its end. `None` if it has nothing beside the answer.
    pub fn read(lexemes: &mut Lexemes<'_>) -> Option<Self> {
        let mut iterations = Self::default();
        while let Some(lexeme) = lexemes.next() {
            match lexeme {
                Lexeme::Open { .. } => iterations.read_entry(lexemes),
                Lexeme::Close => break,
                Lexeme::Scalar { .. } => {}
            }
        }
        (!iterations.compaction.is_zero() || !iterations.advisor.is_zero()).then_some(iterations)
    }

    fn read_entry(&mut self, lexemes: &mut Lexemes<'_>) {
        let mut kind: &[u8] = b"";
        let mut usage = Usage::default();
        while let Some(lexeme) = lexemes.next() {
            match lexeme {
                Lexeme::Open { .. } => lexemes.skip_to_close(),
                Lexeme::Close => break,
                Lexeme::Scalar {
                    name: b"type",
                    text,
                    ..
                } => kind = text,
                Lexeme::Scalar { name, text, .. } => set_count(&mut usage, name, text),
            }
        }
        match kind {
            b"compaction" => self.compaction = self.compaction.plus(usage.with_cache_added()),
            b"advisor_message" => self.advisor = self.advisor.plus(usage.with_cache_added()),
            _ => self.answer_output = self.answer_output.saturating_add(usage.output),
        }
    }

    /// Some emitters and gateways have summed the entries already.
    pub fn are_left_out_of(&self, usage: Usage) -> bool {
        usage.output <= self.answer_output
    }
}

fn set_count(usage: &mut Usage, name: &[u8], number: &[u8]) {
    let count = match Words::of(name).count() {
        Some(Count::Input) => &mut usage.input,
        Some(Count::Output) => &mut usage.output,
        Some(Count::CacheRead) => &mut usage.cache_read,
        Some(Count::CacheWrite) => &mut usage.cache_write,
        _ => return,
    };
    let number = Value::String(number).whole();
    *count = number
        .and_then(|number| number.try_into().ok())
        .unwrap_or(0);
}
