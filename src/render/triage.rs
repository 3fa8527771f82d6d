//! `triage` for people and for programs.
