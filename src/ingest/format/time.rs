//! Times as integers of any unit, ISO text or `[seconds, nanoseconds]`. Only one with an exponent is rounded.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::Value;
use crate::base::{Nanos, SECOND};

/// A point in time, or 0 if there is none. The unit of a number is told by its size.
pub fn read_time(value: Value<'_>) -> Nanos {
    if let [seconds, nanos] = value.elements()[..] {
        return scaled(seconds, SECOND).saturating_add(scaled(nanos, 1));
    }
    match value.number() {
        Some(..1e11) => scaled(value, SECOND),
        Some(..1e14) => scaled(value, 1_000_000),
        Some(..1e17) => scaled(value, 1_000),
        Some(_) => scaled(value, 1),
        None if value.is_set() => read_text(&value.text()).unwrap_or(0),
        None => 0,
    }
}

/// A number of units as nanoseconds.
#[inline]
pub fn scaled(value: Value<'_>, unit: Nanos) -> Nanos {
    let bytes = value.bytes();
    if let Some(point) = memchr::memchr(b'.', bytes)
        && bytes[point + 1..].iter().all(u8::is_ascii_digit)
    {
        let Some(whole) = Value::Int(&bytes[..point]).whole() else {
            return 0;
        };
        let fraction = rounded(Value::Double(&bytes[point..]), unit);
        return whole.saturating_mul(unit).saturating_add(fraction);
    }
    match value.whole() {
        Some(whole) => whole.saturating_mul(unit),
        // Java writes large numbers with an exponent, and Python small ones.
        None => rounded(value, unit),
    }
}

fn rounded(value: Value<'_>, unit: Nanos) -> Nanos {
    (value.number().unwrap_or(0.0) * unit as f64).round() as Nanos
}

/// Text with no zone is UTC, as the SDKs and ClickHouse write it.
fn read_text(text: &str) -> Option<Nanos> {
    let text = text.trim_end_matches(" UTC");
    let time = text
        .parse::<Timestamp>()
        .or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?));
    time.ok()?.as_nanosecond().try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_time() {
        let spellings = [
            Value::Int(b"1798909201632000000"),
            Value::literal("1798909201632000"),
            Value::Int(b"1798909201632"),
            Value::Double(b"1798909201.632"),
            Value::Json(b"[1798909201, 632000000]"),
            Value::literal("2027-01-02T17:00:01.632Z"),
            Value::literal("2027-01-02T18:00:01.632+01:00"),
            Value::literal("2027-01-02 17:00:01.632000000"),
        ];
        for value in spellings {
            assert_eq!(read_time(value), 1_798_909_201_632_000_000, "{value:?}");
        }
        assert_eq!(read_time(Value::literal("0001-01-01T00:00:00Z")), 0);
    }
}
