//! Journals: input whose records only together make spans, such as a coding agent's own log.
