//! Figures as people read and type them.

use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};

use super::{Nanos, SECOND};

/// In seconds.
const JUST_NOW: u64 = 10;

/// `1234567` as `1,234,567`.
pub fn count(value: u64) -> String {
    indicatif::HumanCount(value).to_string()
}

/// `48213` as `48.2k`; exact below ten thousand.
pub fn short_count(value: u64) -> String {
    let (size, suffix) = match value {
        0..10_000 => return count(value),
        10_000..999_500 => (1e3, 'k'),
        999_500..999_500_000 => (1e6, 'M'),
        _ => (1e9, 'B'),
    };
    let scaled = value as f64 / size;
    format!("{scaled:.*}{suffix}", usize::from(scaled < 99.95))
}

/// `1 turn`, `2 turns`.
pub fn plural(value: impl TryInto<u64>, noun: &str) -> String {
    let value = value.try_into().unwrap_or(u64::MAX);
    format!(
        "{} {noun}{}",
        count(value),
        if value == 1 { "" } else { "s" }
    )
}

pub fn bytes(size: u64) -> String {
    match size {
        0..1_000 => format!("{size} B"),
        1_000..999_500 => format!("{:.0} kB", size as f64 / 1e3),
        999_500..999_950_000 => format!("{:.1} MB", size as f64 / 1e6),
        _ => format!("{:.1} GB", size as f64 / 1e9),
    }
}

pub fn duration(nanos: Nanos) -> String {
    match nanos / SECOND {
        0 if (1..1_000_000).contains(&nanos) => "<1ms".into(),
        0 => format!("{}ms", nanos / 1_000_000),
        1..60 => format!("{:.1}s", nanos as f64 / 1e9),
        seconds @ 60..3_600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ 3_600..172_800 => format!("{}h{:02}m", seconds / 3_600, seconds / 60 % 60),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// An age in its one largest unit, so that it seldom changes: `now`, `20s` or `3h`.
pub fn short_age(nanos: Nanos) -> String {
    match nanos / SECOND {
        0..JUST_NOW => "now".into(),
        seconds @ JUST_NOW..60 => format!("{}s", seconds / 10 * 10),
        seconds @ 60..3_600 => format!("{}m", seconds / 60),
        seconds @ 3_600..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// `now` or `3h ago`.
pub fn age(nanos: Nanos) -> String {
    let ending = if nanos / SECOND < JUST_NOW {
        ""
    } else {
        " ago"
    };
    short_age(nanos) + ending
}

/// Billionths of a dollar as dollars.
pub fn money(nanodollars: u128) -> String {
    match nanodollars as f64 / 1e9 {
        dollars if dollars >= 1_000.0 => format!("${}", count(dollars.round() as u64)),
        dollars if dollars >= 0.1 || nanodollars == 0 => format!("${dollars:.2}"),
        dollars if dollars >= 0.000_1 => format!("${dollars:.4}"),
        _ => "<$0.0001".into(),
    }
}

pub fn timestamp(time: Nanos) -> Timestamp {
    Timestamp::from_nanosecond(time.into()).unwrap_or(Timestamp::MAX)
}

/// A time in the user's zone, by a `strftime` pattern; empty if unknown.
pub fn local_time(time: Nanos, pattern: &str) -> String {
    if time == 0 {
        String::new()
    } else {
        timestamp(time)
            .to_zoned_datetime(TimeZone::system())
            .strftime(pattern)
            .to_string()
    }
}

/// Reads `90s`, `1.5h`, `2 min` or `7d`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Nanos, String> {
    let seconds = text.parse::<f64>().ok().or_else(|| {
        let span: Span = text.parse().ok()?;
        Some(
            span.to_duration(SpanRelativeTo::days_are_24_hours())
                .ok()?
                .as_secs_f64(),
        )
    });
    let nanos = seconds
        .filter(|seconds| *seconds >= 0.0)
        .map(|seconds| (seconds * 1e9).round() as Nanos);
    nanos.ok_or_else(|| format!("`{text}` is not a duration such as 30s, 5m or 2h"))
}

/// Reads `1500`, `10k`, `2.5M`, `512MB` or `4GiB`.
pub fn parse_amount(text: &str) -> Result<f64, String> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let scale = match text[digits.len()..].to_lowercase().trim_end_matches('b') {
        "" => Some(1.0),
        "k" => Some(1e3),
        "m" => Some(1e6),
        "g" => Some(1e9),
        "ki" => Some(1024.0),
        "mi" => Some(1024f64.powi(2)),
        "gi" => Some(1024f64.powi(3)),
        _ => None,
    };
    let number = digits
        .trim()
        .trim_start_matches('$')
        .parse::<f64>()
        .ok()
        .filter(|number| *number >= 0.0);
    number
        .zip(scale)
        .map(|(number, scale)| number * scale)
        .ok_or_else(|| format!("`{text}` is not an amount such as 500, 10k or 2G"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_round_into_the_next_unit() {
        assert_eq!(
            [9_999, 48_213, 999_499, 999_500].map(short_count),
            ["9,999", "48.2k", "999k", "1.0M"]
        );
        assert_eq!(
            [0, 5, 999_999_999, 61 * SECOND].map(duration),
            ["0ms", "<1ms", "999ms", "1m01s"]
        );
        assert_eq!(
            [0, 1, 11_500_000, 410_000_000].map(money),
            ["$0.00", "<$0.0001", "$0.0115", "$0.41"]
        );
    }

    #[test]
    fn typed_figures_are_read_or_refused() {
        assert_eq!(parse_duration("2 min"), Ok(120 * SECOND));
        assert_eq!(parse_duration("1.5s"), Ok(1_500_000_000));
        assert_eq!(parse_duration("7d"), Ok(7 * 86_400 * SECOND));
        assert_eq!(parse_amount("10k"), Ok(10_000.0));
        assert_eq!(parse_amount("1MiB"), Ok(1_048_576.0));
        assert!(parse_duration("-5s").is_err() && parse_amount("ten").is_err());
    }
}
