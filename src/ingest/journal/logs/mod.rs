//! The programs' own logs: one reader for each, which translates a row at a time.

mod claude_code;
pub mod codex;
pub mod gemini_cli;
mod opencode;
mod pi;

use super::Program;
use super::scribe::Scribe;
use super::tape::Node;

pub fn read(program: Program, row: Node<'_>, scribe: &mut Scribe<'_>) {
    match program {
        Program::ClaudeCode => claude_code::read(row, scribe),
        Program::Codex => codex::read(row, scribe),
        Program::GeminiCli => gemini_cli::read(row, scribe),
        Program::Opencode => opencode::read(row, scribe),
        Program::Pi => pi::read(row, scribe),
    }
}

/// The text that a message starts with, whether it is a string or a list of blocks.
fn first_text(content: Node<'_>) -> &[u8] {
    if content.is_array() {
        content.first().get("text").bytes()
    } else {
        content.bytes()
    }
}
