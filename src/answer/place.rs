//! A span, named so that it can be kept and opened later.
