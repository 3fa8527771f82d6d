//! What burns money and time: by model, tool and agent, over time, and turn by turn.

use super::style::{self, ACCENT, BAD, FAINT, PLAIN, faint, plain, styled};
use super::{Page, words};
use crate::answer::overview::{Overview, Subject};
use crate::base::units::{count, duration, local_time, money, short_count};

/// So many models, tools or agents, and so many of the latest turns, are listed.
const LISTED: usize = 200;
const CHART_ROWS: usize = 3;

pub fn subjects(page: &mut Page, overview: &Overview) {
    const HEADINGS: [&str; 8] = [
        "", ">calls", ">cost", ">fail", ">retry", ">p50", ">p95", ">tokens",
    ];
    let mut rows = Vec::new();
    let families = [
        ("model", style::MODEL),
        ("tool", style::TOOL),
        ("agent", style::AGENT),
    ];
    for ((family, style), subjects) in families
        .into_iter()
        .zip(&overview.subjects)
        .filter(|(_, subjects)| !subjects.is_empty())
    {
        let row = |subject: &Subject| {
            let rate = |part: u64, style| match 100.0 * part as f64 / subject.calls as f64 {
                _ if part == 0 => faint("–"),
                percent => styled(format!("{percent:.*}%", usize::from(percent < 1.0)), style),
            };
            let [p50, p95] = [50, 95].map(|percent| plain(duration(subject.percentile(percent))));
            let tokens = if subject.spend.tokens() == 0 {
                String::new()
            } else {
                short_count(subject.spend.tokens())
            };
            let (name, calls) = (styled(subject.name, style), plain(count(subject.calls)));
            vec![
                name,
                calls,
                plain(words::cost(&subject.spend)),
                rate(subject.failed, BAD),
                rate(subject.retried, PLAIN),
                p50,
                p95,
                plain(tokens),
            ]
        };
        let headings = HEADINGS[1..].iter().map(|heading| faint(&heading[1..]));
        rows.extend([
            Vec::new(),
            [styled(family, style::STRONG)]
                .into_iter()
                .chain(headings)
                .collect(),
        ]);
        rows.extend(subjects.iter().take(LISTED).map(row));
    }
    // One table, so that the three line up.
    page.table(
        &HEADINGS.map(|heading| &heading[..heading.len().min(1)]),
        rows.into_iter().skip(usize::from(page.lines.is_empty())),
    );
}

/// Of cost, or of tokens if nothing has a price.
pub fn chart(page: &mut Page, overview: &Overview) {
    let starts = || overview.turns.iter().map(|(start, ..)| *start);
    let Some((first, last)) = starts()
        .min()
        .zip(starts().max())
        .filter(|(first, last)| first < last)
    else {
        return;
    };
    let is_priced = overview.turns.iter().any(|(.., cost)| *cost > 0);
    let mut columns = vec![0u128; page.room().min(100)];
    let step = (last - first) / columns.len() as u64 + 1;
    for (start, tokens, cost) in &overview.turns {
        columns[((start - first) / step) as usize] +=
            if is_priced { *cost } else { (*tokens).into() };
    }
    let Some(peak) = columns.iter().copied().max().filter(|peak| *peak > 0) else {
        return;
    };
    page.heading(if is_priced {
        "Cost over time"
    } else {
        "Tokens over time"
    });
    for row in (0..CHART_ROWS as u128).rev() {
        let eighths = |value: &u128| {
            (value * 8 * CHART_ROWS as u128)
                .div_ceil(peak)
                .saturating_sub(8 * row)
                .min(8) as usize
        };
        page.line([styled(
            columns
                .iter()
                .map(|value| [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][eighths(value)])
                .collect::<String>(),
            ACCENT,
        )]);
    }
    let [from, to] = [first, last].map(|time| local_time(time, "%b %-d %R"));
    let scale = format!(
        "peak {} in {}",
        if is_priced {
            money(peak)
        } else {
            short_count(peak as u64)
        },
        duration(step)
    );
    page.line([styled(
        format!(
            "{from}{scale:^room$}{to}",
            room = columns.len().saturating_sub(from.len() + to.len())
        ),
        FAINT,
    )]);
}
