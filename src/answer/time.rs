//! Points in time, as answers give them.

use serde::{Serialize, Serializer};

use crate::base::Nanos;
use crate::base::units::timestamp;

/// A time that is known. It is written as in RFC 3339.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub Nanos);

impl Time {
    /// A span with no times has 0.
    pub fn of(nanos: Nanos) -> Option<Self> {
        (nanos != 0).then_some(Self(nanos))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&timestamp(self.0))
    }
}

/// `None` if the start is unknown, or if the end is still to come.
pub(super) fn milliseconds(start: Nanos, end: Nanos) -> Option<f64> {
    (start != 0 && end >= start).then(|| (end - start) as f64 / 1e6)
}
