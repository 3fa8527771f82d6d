//! The log records of the programs' telemetry: one reader for each, which translates a record at a time.

pub mod claude_code;
mod codex;
pub mod gemini_cli;

use super::Program;
use super::translator::Translator;
use crate::base::intern::Name;
use crate::ingest::format::Value;
use crate::ingest::format::time::read_time;

/// Looks up an attribute of the record.
pub type AttributeLookup<'f, 'a> = &'f dyn Fn(&str) -> Value<'a>;

/// Reads the event of this name, and returns the conversation or thread that it is about.
type Read = fn(&[u8], AttributeLookup<'_, '_>, &mut Translator<'_>) -> Option<Name>;

const READERS: [(&str, Program, Read); 3] = [
    ("claude_code.", Program::ClaudeCode, claude_code::read),
    ("codex.", Program::Codex, codex::read),
    ("gemini_cli.", Program::GeminiCli, gemini_cli::read),
];

/// Returns the record's program and subject, if one of `names` is that of a coding agent's event.
pub fn read(
    names: [Value<'_>; 2],
    attribute: AttributeLookup<'_, '_>,
    translator: &mut Translator<'_>,
) -> Option<(Program, Name)> {
    for (prefix, program, read) in READERS {
        if let Some(event) = names
            .iter()
            .find_map(|name| name.bytes().strip_prefix(prefix.as_bytes()))
        {
            if let time @ 1.. = read_time(attribute("event.timestamp")) {
                translator.time = time;
            }
            return Some((program, read(event, attribute, translator)?));
        }
    }
    None
}

/// Text, unless the program has put a placeholder for it.
fn unless_redacted(text: Value<'_>) -> Value<'_> {
    match text.bytes() {
        b"<REDACTED>" | b"[REDACTED]" => Value::Null,
        _ => text,
    }
}
