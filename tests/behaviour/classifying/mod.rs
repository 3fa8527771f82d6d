//! Turns, calls, tokens and findings.

mod arrival;
mod logged_requests;
mod profiles;
mod twins;
