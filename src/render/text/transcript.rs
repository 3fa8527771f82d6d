//! A turn as something to read.

use super::content::{self, style_of};
use super::style::{HEADING, WARNING, faint, plain, styled};
use super::{Page, Spans, words};
use crate::answer::content::Role;
use crate::answer::steps;
use crate::answer::transcript::{Block, Said, Transcript};
use crate::base::units::{duration, local_time};
use crate::conversation::{Entry, Turn};
use crate::ingest::source::{Gone, Store};
use crate::trace::NodeRef;

/// Returns whether the turn has any content.
fn turn(page: &mut Page, entry: &Entry, previous: Option<&Turn>, store: &Store) -> bool {
    page.gap();

    let mut title = vec![styled(
        if entry.is_turn() {
            format!("Turn {} ", entry.number)
        } else {
            "Trace ".into()
        },
        HEADING,
    )];
    title.extend(
        words::turn_state(entry)
            .into_iter()
            .flat_map(|state| [state, plain(" ")]),
    );
    if let Some(turn) = &entry.turn {
        page.anchors.push((page.lines.len(), turn.key()));
        let tally = turn.tally();
        let figures = [
            local_time(turn.start, "%b %-d %R"),
            duration(turn.duration()),
            words::counted(&tally),
            words::cost(&tally),
        ];
        title.push(faint(format!("{} ", words::joined(figures))));
    }
    title.push(faint(
        "─".repeat(
            page.room()
                .min(100)
                .saturating_sub(title.iter().map(|span| span.width()).sum()),
        ),
    ));
    page.wrapped(title);
    let has_content = entry.turn.as_ref().is_some_and(|turn| {
        let (transcript, analysis) = (Transcript::of(turn, previous, store), turn.analysis());
        transcript
            .blocks
            .iter()
            .for_each(|block| self::block(page, block, analysis.site(block.step.node)));
        transcript.has_content
    });
    for call in &entry.untraced_calls {
        page.line([
            plain(call.tool.map_or("a tool", |name| name.as_str())),
            styled(" ⚠ not traced", WARNING),
        ]);
    }
    has_content
}

fn figures(site: NodeRef<'_>, with_name: bool) -> ratatui::text::Span<'static> {
    let time = if site.span().duration() == 0 {
        String::new()
    } else {
        duration(site.span().duration())
    };
    let usage = if site.is_request {
        words::tokens(site.usage.tokens())
    } else {
        String::new()
    };
    faint(format!(
        "  {}",
        words::joined([
            if with_name {
                words::short_label(site).into()
            } else {
                String::new()
            },
            time,
            usage
        ])
    ))
}

fn block(page: &mut Page, Block { step, said }: &Block, site: NodeRef<'_>) {
    let heading: Spans = match said {
        Said::Message(message) => {
            let has_figures = site.is_request && message.role == Role::Assistant;
            [styled(message.role.name(), style_of(message.role))]
                .into_iter()
                .chain(has_figures.then(|| figures(site, true)))
                .collect()
        }
        Said::Error(_) => Vec::new(),
        _ => {
            let (name, outcome) = words::step(*step, site);
            let has_figures = matches!(step.role, steps::Role::Span | steps::Role::Attempt(_));
            name.into_iter()
                .chain(outcome)
                .chain(has_figures.then(|| figures(site, false)))
                .collect()
        }
    };
    if (matches!(said, Said::Message(_)) || site.is_request)
        && step.depth == 0
        && page
            .anchors
            .last()
            .is_none_or(|(at, _)| at + 1 < page.lines.len())
    {
        page.gap();
    }
    if !heading.is_empty() {
        page.indented([words::margin(*step, true)], |page| page.wrapped(heading));
    }
    page.indented(
        [words::margin(*step, false), plain("  ")],
        |page| match said {
            Said::Message(message) => content::parts(page, &message.parts),
            Said::Heading => {}
            Said::Run {
                arguments,
                result,
                error,
            } => {
                if !arguments.is_null() && !matches!(step.role, steps::Role::Attempt(2..)) {
                    page.json("", arguments);
                }
                if !result.is_null() {
                    page.json("→ ", result);
                }
                error.iter().for_each(|error| content::error(page, error));
            }
            Said::Error(error) => content::error(page, error),
            Said::Gone => page.wrapped([styled(Gone, WARNING)]),
        },
    );
}

/// The entries at some positions of a timeline. Returns whether any has content.
pub fn turns(
    page: &mut Page,
    entries: &[Entry],
    positions: impl Iterator<Item = usize>,
    store: &Store,
) -> bool {
    let previous = |at: usize| {
        entries[..at]
            .last()
            .and_then(|previous| previous.turn.as_deref())
    };
    positions
        .filter(|at| turn(page, &entries[*at], previous(*at), store))
        .count()
        > 0
}
