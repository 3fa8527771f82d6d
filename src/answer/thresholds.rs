//! Where triage draws its lines.
