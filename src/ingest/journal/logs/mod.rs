//! The programs' own logs: one reader for each, which translates a row at a time.

mod claude_code;
pub mod codex;
pub mod gemini_cli;
mod opencode;
mod pi;

use super::Program;
use super::json_index::JsonNode;
use super::translator::Translator;

pub fn read(program: Program, row: JsonNode<'_>, translator: &mut Translator<'_>) {
    match program {
        Program::ClaudeCode => claude_code::read(row, translator),
        Program::Codex => codex::read(row, translator),
        Program::GeminiCli => gemini_cli::read(row, translator),
        Program::Opencode => opencode::read(row, translator),
        Program::Pi => pi::read(row, translator),
    }
}

/// The text that a message starts with, whether it is a string or a list of blocks.
fn first_text(content: JsonNode<'_>) -> &[u8] {
    if content.is_array() {
        content.first().get("text").bytes()
    } else {
        content.bytes()
    }
}
