//! What the headless commands print.

mod commands;
