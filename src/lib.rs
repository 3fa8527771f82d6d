pub mod base;
pub mod dialect;
pub mod format;
pub mod model;
pub mod receiver;
pub mod source;
