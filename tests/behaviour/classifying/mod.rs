//! Turns, calls, tokens and findings.

mod arrival;
mod profiles;
mod twins;
