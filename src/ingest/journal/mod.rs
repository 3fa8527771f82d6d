//! A *journal* is input whose records only together make spans, such as a coding agent's own log.

mod program;

pub use program::Program;
