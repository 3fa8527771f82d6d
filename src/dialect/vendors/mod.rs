//! The dialects, one file each.

mod adk;
mod any_agent;
mod claude_code;
mod codex;
mod gemini_cli;
mod langfuse;
mod langsmith;
mod litellm;
mod logfire;
mod mcp;
mod mlflow;
mod openinference;
mod openllmetry;
mod strands;
mod tracetail;
mod vercel;

pub use tracetail::NORMALISED;

use super::{Dialect, standard};

/// In order of precedence. The conventions come first, and are all that the strict profile reads.
pub const DIALECTS: &[&Dialect] = &[
    &standard::DIALECT,
    &langsmith::DIALECT,
    &openinference::DIALECT,
    &vercel::DIALECT,
    &litellm::DIALECT,
    &openllmetry::DIALECT,
    &adk::DIALECT,
    &strands::DIALECT,
    &claude_code::DIALECT,
    &codex::DIALECT,
    &gemini_cli::DIALECT,
    &any_agent::DIALECT,
    &mlflow::DIALECT,
    &langfuse::DIALECT,
    &mcp::DIALECT,
    &logfire::DIALECT,
    &tracetail::DIALECT,
];
