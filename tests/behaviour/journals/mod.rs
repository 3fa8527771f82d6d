//! Coding agents' logs and telemetry.
