//! Why a dashboard disagrees: every span with usage, in its bucket.

use super::style::{GOOD, PLAIN, WARNING, faint, plain, strong, styled};
use super::{Page, Spans, summary, words};
use crate::answer::overview::repeated_tokens;
use crate::base::units::count;
use crate::conversation::{Conversation, Number, Tally};
use crate::dialect::Flags;
use crate::ingest::journal;
use crate::rules::quarantine;
use crate::trace::{Bucket, NodeRef};

/// So many spans of a bucket are listed.
const LISTED: usize = 500;

/// Such a span stands for copies in a coding agent's log, and is named for where they were.
fn stands_for_copies(span: NodeRef<'_>) -> bool {
    span.class.is(Flags::MIRROR) && span.class.emitter.origin.scope_name == journal::SCOPE
}

pub fn reason(span: NodeRef<'_>) -> String {
    match span.bucket {
        Some(_) if stands_for_copies(span) => span.class.name.to_string(),
        Some(Bucket::RollUp) => "sums the spans below it".into(),
        Some(Bucket::Duplicate) => "second record of a request".into(),
        Some(Bucket::Held) => format!(
            "its span breaks the rule {}",
            quarantine(span.class).map_or("", |rule| rule.get().code)
        ),
        Some(Bucket::Counted) if span.is_request => "a request".into(),
        Some(Bucket::Counted) => "the only record of these".into(),
        None => String::new(),
    }
}

fn equation(page: &mut Page, tally: &Tally) {
    let row = |name, [input, output]: [u64; 2], style, note: String| {
        vec![
            styled(name, style),
            styled(count(input), style),
            styled(count(output), style),
            faint(note),
        ]
    };
    let ratio = tally.naive_ratio().map_or("the same".into(), |ratio| {
        format!("{} what is counted", words::times(ratio))
    });
    let rows = [
        row(
            "  counted",
            [tally.input_tokens, tally.output_tokens],
            GOOD,
            "each request once".into(),
        ),
        row(
            "+ repeated",
            repeated_tokens(tally),
            PLAIN,
            "on another span too".into(),
        ),
        row(
            "+ left out",
            [tally.held_input_tokens, tally.held_output_tokens],
            PLAIN,
            "on spans that break a rule".into(),
        ),
        row(
            "= naive sum",
            [tally.naive_input_tokens, tally.naive_output_tokens],
            WARNING,
            ratio,
        ),
    ];
    page.table(&["", ">in", ">out", ""], rows);
    if tally.is_lower_bound() {
        let reasons = summary::because(tally.token_shortfalls());
        page.hanging(
            styled("≥ ", WARNING),
            [plain(format!("The bill is higher, {reasons}."))],
        );
    }
}

pub fn of(page: &mut Page, whole: &Tally, conversation: &Conversation) {
    page.heading("This conversation");
    equation(page, &conversation.tally);
    let mut lists = ["Left out", "Repeated", "Counted"].map(|title| TermSpans {
        title,
        rows: Vec::new(),
        total: 0,
    });
    for entry in conversation.timeline() {
        let Some(turn) = &entry.turn else { continue };
        for span in turn.analysis().members(turn.index) {
            let list = match span.bucket {
                Some(Bucket::Held) => &mut lists[0],
                Some(Bucket::RollUp | Bucket::Duplicate) => &mut lists[1],
                Some(Bucket::Counted) => &mut lists[2],
                None => continue,
            };
            list.add(entry.number, span);
        }
    }
    for list in lists {
        list.write(page);
    }
    page.heading("The whole input");
    equation(page, whole);
}

/// The spans of one term of the equation.
struct TermSpans {
    title: &'static str,
    rows: Vec<Spans>,
    total: usize,
}

impl TermSpans {
    fn add(&mut self, turn: Number, span: NodeRef<'_>) {
        self.total += 1;
        if self.rows.len() < LISTED {
            let name = if stands_for_copies(span) {
                "log"
            } else {
                words::short_label(span)
            };
            self.rows.push(vec![
                faint(turn),
                styled(name, words::style_of(span.kind)),
                plain(words::tokens(span.usage.tokens())),
                faint(reason(span)),
            ]);
        }
    }

    fn write(self, page: &mut Page) {
        if self.total == 0 {
            return;
        }
        let mut title = vec![strong(self.title)];
        if self.total > LISTED {
            title.push(faint(format!(
                "  the first {LISTED} of {}",
                count(self.total as u64)
            )));
        }
        page.gap();
        page.line(title);
        page.table(&[">", "", ">", ""], self.rows);
    }
}
