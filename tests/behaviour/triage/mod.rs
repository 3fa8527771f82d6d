//! What `triage` finds, and what it leaves alone.
