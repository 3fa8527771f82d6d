//! Why a dashboard disagrees: every span with usage, in its bucket.

use super::style::{GOOD, PLAIN, WARNING, faint, plain, strong, styled};
use super::{Page, words};
use crate::base::units::count;
use crate::conversation::{Conversation, Tally};
use crate::rules::quarantine;
use crate::trace::{Bucket, NodeRef};

/// So many spans of a bucket are listed.
const LISTED: usize = 500;

pub fn reason(site: NodeRef<'_>) -> String {
    match site.bucket {
        Some(Bucket::RollUp) => "sums the spans below it".into(),
        Some(Bucket::Duplicate) => "second record of a request".into(),
        Some(Bucket::Held) => format!(
            "quarantined, {}",
            quarantine(site.shape).map_or("", |rule| rule.get().code)
        ),
        Some(Bucket::Counted) if site.is_request => "a request".into(),
        Some(Bucket::Counted) => "the only record of these".into(),
        None => String::new(),
    }
}

fn equation(page: &mut Page, tally: &Tally) {
    let repeated = [
        tally.naive_input_tokens - tally.input_tokens - tally.held_input_tokens,
        tally.naive_output_tokens - tally.output_tokens - tally.held_output_tokens,
    ];
    let row = |name, [input, output]: [u64; 2], style, note: String| {
        vec![
            styled(name, style),
            styled(count(input), style),
            styled(count(output), style),
            faint(note),
        ]
    };
    let ratio =
        words::naive_ratio(tally).map_or("the same".into(), |ratio| format!("{ratio} the bill"));
    let bill = if tally.is_lower_bound() {
        "the bill is higher"
    } else {
        "the bill"
    };
    let rows = [
        row(
            "  counted",
            [tally.input_tokens, tally.output_tokens],
            GOOD,
            bill.into(),
        ),
        row("+ repeated", repeated, PLAIN, "on another span too".into()),
        row(
            "+ held",
            [tally.held_input_tokens, tally.held_output_tokens],
            PLAIN,
            "quarantined".into(),
        ),
        row(
            "= naive sum",
            [tally.naive_input_tokens, tally.naive_output_tokens],
            WARNING,
            ratio,
        ),
    ];
    page.table(&["", ">in", ">out", ""], rows);
}

pub fn of(page: &mut Page, whole: &Tally, conversation: &Conversation) {
    page.heading(&conversation.key.to_string());
    equation(page, &conversation.tally);
    let mut buckets = [
        ("Held", "held"),
        ("Repeated", "repeated"),
        ("Counted", "counted"),
    ]
    .map(|(title, name)| (title, name, Vec::new(), 0));
    for entry in conversation.timeline() {
        let Some((index, analysis)) = entry
            .turn
            .as_ref()
            .map(|turn| (turn.index, turn.analysis()))
        else {
            continue;
        };
        for site in analysis.members(index) {
            let Some((.., rows, total)) = buckets
                .iter_mut()
                .find(|(_, name, ..)| site.bucket.is_some_and(|bucket| bucket.name() == *name))
            else {
                continue;
            };
            *total += 1;
            if rows.len() < LISTED {
                rows.push(vec![
                    faint(entry.number),
                    styled(words::short_label(site), words::style_of(site.kind)),
                    plain(words::tokens(site.usage.tokens())),
                    faint(reason(site)),
                ]);
            }
        }
    }
    for (title, _, rows, total) in buckets.into_iter().filter(|(.., total)| *total > 0) {
        page.gap();
        page.line([
            strong(title),
            faint(if total > LISTED {
                format!("  the first {LISTED} of {}", count(total as u64))
            } else {
                String::new()
            }),
        ]);
        page.table(&[">", "", ">", ""], rows);
    }
    page.heading("The whole input");
    equation(page, whole);
}
