//! Reading each format, whole or damaged.

mod damage;
mod fuzz_finds;
mod layouts;
mod saved_files;
mod templates;
mod written;
