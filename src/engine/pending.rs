//! What has come for a trace since it was last classified.

use super::parts::PartContent;
use crate::base::Nanos;
use crate::conversation::Turns;
use crate::trace::Arrivals;

#[derive(Default)]
pub struct Pending {
    /// Its turns, while all that has come is one whole part.
    pub whole: Option<Turns>,
    pub arrivals: Arrivals,
    pub is_wanted: bool,
    /// What was known of the trace before no longer counts.
    pub replaces: bool,
    /// When it was last heard of: by our clock, or in a backlog by its own. 0 if only by recent log records.
    pub heard: Nanos,
    /// The batch that last added to it.
    pub batch: u64,
    /// Its position among the parts of that batch.
    pub position: u32,
}

impl Pending {
    pub fn add(&mut self, content: PartContent) {
        match content {
            PartContent::Whole(turns) if self.len() == 0 && !self.arrivals.is_cut => {
                self.whole = Some(turns);
                return;
            }
            PartContent::Whole(turns) => turns[0].trace.pour_into(&mut self.arrivals),
            PartContent::Loose(arrivals) => self.arrivals.append(arrivals),
        }
        self.loosen();
    }

    /// Moves all of it into `arrivals`.
    pub fn loosen(&mut self) {
        if let Some(turns) = self.whole.take() {
            turns[0].trace.pour_into(&mut self.arrivals);
        }
    }

    pub fn len(&self) -> usize {
        self.whole
            .as_ref()
            .map_or(self.arrivals.len(), |turns| turns[0].trace.len())
    }
}
