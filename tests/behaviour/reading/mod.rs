//! Reading each format, whole or damaged.

mod fuzz_finds;
mod saved_files;
mod templates;
