pub mod base;
pub mod classify;
pub mod dialect;
pub mod engine;
pub mod format;
pub mod model;
pub mod query;
pub mod source;
