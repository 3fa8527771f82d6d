//! Tests of behaviour, as one program so that it is linked once.

mod arrival;
mod cases;
mod commands;
mod files;
mod finds;
mod following;
mod jobs;
mod manual;
mod screens;
mod stencils;
mod support;
#[cfg(unix)]
mod terminal;
mod untrusted;
mod verdicts;
