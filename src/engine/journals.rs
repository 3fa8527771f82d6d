//! Assembles the rows of journals into spans.

use std::sync::Arc;

use super::Options;
use super::parse::Batch;
use crate::base::Nanos;
use crate::ingest::source::Store;

pub struct Journals;

impl Journals {
    pub fn new(_options: &Options, _store: Arc<Store>) -> Self {
        Self
    }

    pub fn add(&mut self, _batch: &mut Batch) {}

    pub fn changes(&mut self, _now: Nanos) -> Option<Batch> {
        None
    }

    pub fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}
