//! Answers as text, JSON, tables and JUnit; OTLP and the Collector configuration.

pub mod check;
pub mod collector;
pub mod export;
pub mod json;
pub mod junit;
pub mod otlp;
pub mod output;
mod redact;
pub mod report;
pub mod show;
pub mod split;
pub mod text;
pub mod triage;
