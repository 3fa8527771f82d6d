//! Dialects, usage shapes and prices.
