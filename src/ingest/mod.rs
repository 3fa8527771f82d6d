//! Bytes to spans: `source` follows files and pipes, and `format` reads what they hold.

pub mod format;
pub mod journal;
pub mod source;
