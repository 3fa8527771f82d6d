//! What the headless commands write.

pub mod check;
pub mod collector;
pub mod evidence;
pub mod export;
pub mod json;
pub mod junit;
mod otlp;
pub mod output;
mod redact;
pub mod split;
pub mod text;
