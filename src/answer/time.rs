//! Points in time, as answers give them and as users name them.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use serde::{Serialize, Serializer};

use crate::base::units::{parse_duration, timestamp};
use crate::base::{Nanos, now};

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

/// A time as a user names it: by its age, such as `2h`, or by the calendar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Ago(Nanos),
    At(Nanos),
}

impl Moment {
    /// A time with no offset is local, and a date alone is the start of that day.
    pub fn start_of(text: &str) -> Result<Self, String> {
        let local = || in_local_zone(text.parse().ok()?);
        if let Some(time) = text.parse().ok().or_else(local) {
            return Ok(Self::at(time));
        }
        match parse_duration(text) {
            Ok(age) => Ok(Self::Ago(age)),
            Err(error) => Err(error + ", nor a time such as 2027-01-04T09:30"),
        }
    }

    /// As [`Moment::start_of`], but a date alone is the end of that day.
    pub fn end_of(text: &str) -> Result<Self, String> {
        let date = text
            .parse::<Date>()
            .ok()
            .filter(|date| date.to_string() == text);
        match date.and_then(|date| in_local_zone(date.at(23, 59, 59, 999_999_999))) {
            Some(time) => Ok(Self::at(time)),
            None => Self::start_of(text),
        }
    }

    fn at(time: Timestamp) -> Self {
        Self::At(time.as_nanosecond().clamp(0, Nanos::MAX.into()) as Nanos)
    }

    pub fn is_an_age(self) -> bool {
        matches!(self, Self::Ago(_))
    }

    pub fn time(self) -> Nanos {
        match self {
            Self::Ago(age) => now().saturating_sub(age),
            Self::At(time) => time,
        }
    }
}

fn in_local_zone(time: DateTime) -> Option<Timestamp> {
    let zoned = time.to_zoned_datetime(TimeZone::system()).ok()?;
    Some(zoned.timestamp())
}
