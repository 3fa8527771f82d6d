//! What `split` and `show` write: usage that is corrected already, and must not be corrected again.

use crate::dialect::{Dialect, Flags, Reading, Slot, USAGE_KEYS};
use crate::ingest::format::Value;

pub const NORMALISED: &str = "tracetail.normalised";

pub const DIALECT: Dialect = Dialect {
    marker_keys: &[NORMALISED],
    refine,
    ..Dialect::PLAIN
};

fn refine(reading: &mut Reading<'_, '_>) {
    for (slot, key) in [Slot::Input, Slot::Output, Slot::CacheRead, Slot::CacheWrite]
        .into_iter()
        .zip(USAGE_KEYS)
    {
        reading.set(slot, reading.span.attribute(key));
    }
    reading.set(Slot::Total, Value::Null);
    reading.reported = Default::default();
    reading.flags.remove(Flags::OUTPUT_EXCLUDES_REASONING);
}
