//! A request's prompt: what fills it, and how it differs from the one before.
