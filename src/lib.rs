pub mod base;
pub mod dialect;
pub mod format;
pub mod model;
pub mod source;
pub mod classify;
pub mod engine;
