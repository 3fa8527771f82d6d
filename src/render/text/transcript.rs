//! A turn as something to read: whole for `show`, and a step at a time for the explorer.

use ratatui::text::Span;

use super::content::{self, style_of};
use super::style::{HEADING, WARNING, faint, plain, styled};
use super::{Page, Spans, value, words};
use crate::answer::content::Role;
use crate::answer::steps::{self, Step};
use crate::answer::transcript::{self, Block, Said};
use crate::base::units::local_time;
use crate::conversation::{Entry, LoggedCall, Turn};
use crate::ingest::source::{Gone, Store};
use crate::trace::NodeRef;

/// A turn's title is ruled off to this width.
const RULE_CELLS: usize = 100;

/// A turn's title and the user's words. The last turn, if it has no content, says how to capture that.
pub fn opening(page: &mut Page, entries: &[Entry], at: usize, store: &Store) {
    if at > 0 {
        page.line([]);
    }
    title(page, &entries[at]);
    let Some(turn) = &entries[at].turn else {
        return;
    };
    let previous = entries[..at].last().and_then(|entry| entry.turn.as_deref());
    let opening = transcript::opening_blocks(turn, previous, store);
    blocks(page, turn, &opening, false);
    if opening.is_empty() && at + 1 == entries.len() && transcript::answer(turn, store) == Ok(None)
    {
        page.paragraph(content::NO_CONTENT);
    }
}

/// One of a turn's `steps`, with its number if it is a call.
pub fn step(
    page: &mut Page,
    turn: &Turn,
    steps: &[Step],
    at: usize,
    number: Option<u32>,
    store: &Store,
) {
    let analysis = turn.analysis();
    for block in transcript::blocks_at(turn, steps, at, store) {
        let span = analysis.node(block.step.node);
        if starts_paragraph(&block, span) {
            page.line([]);
        }
        write_block(page, &block, span, number);
    }
}

pub fn in_flight(page: &mut Page, turn: &Turn, store: &Store) {
    page.wrapped(words::in_flight(&steps::awaited(turn, store)));
}

pub fn untraced(page: &mut Page, call: &LoggedCall) {
    let tool = call.tool.map_or("a tool", |name| name.as_str());
    page.line([plain(tool), styled(" ⚠ not traced", WARNING)]);
}

pub fn title(page: &mut Page, entry: &Entry) {
    let name = if entry.is_turn() {
        format!("Turn {} ", entry.number)
    } else {
        "Trace ".into()
    };
    let mut title = vec![styled(name, HEADING)];
    if let Some(state) = words::turn_state(entry) {
        title.extend([state, plain(" ")]);
    }
    if let Some(turn) = &entry.turn {
        let tally = turn.tally();
        let figures = [
            local_time(turn.start, "%b %-d %R"),
            words::time(turn.duration()),
            words::counted(&tally),
            words::cost(&tally),
        ];
        title.push(faint(format!("{} ", words::joined(figures))));
    }
    let taken = title.iter().map(Span::width).sum();
    title.push(faint(
        "─".repeat(page.room().min(RULE_CELLS).saturating_sub(taken)),
    ));
    page.wrapped(title);
}

/// Each message of the turn's own agent starts a paragraph, unless nothing but the title comes before it.
pub fn blocks(page: &mut Page, turn: &Turn, blocks: &[Block], follows_other_blocks: bool) {
    let analysis = turn.analysis();
    for (at, block) in blocks.iter().enumerate() {
        let span = analysis.node(block.step.node);
        if starts_paragraph(block, span) && (at > 0 || follows_other_blocks) {
            page.line([]);
        }
        write_block(page, block, span, None);
    }
}

fn starts_paragraph(block: &Block, span: NodeRef<'_>) -> bool {
    let is_message = match block.said {
        Said::Message(_) => true,
        Said::Error(_) => false,
        _ => span.is_request,
    };
    is_message && block.step.depth == 0
}

fn write_block(page: &mut Page, block: &Block, span: NodeRef<'_>, number: Option<u32>) {
    let heading = heading(block, span, number);
    if !heading.is_empty() {
        page.indented([words::margin(block.step, true)], |page| {
            page.wrapped(heading)
        });
    }
    page.indented([words::margin(block.step, false), plain("  ")], |page| {
        body(page, block)
    });
}

fn heading(Block { step, said }: &Block, span: NodeRef<'_>, number: Option<u32>) -> Spans {
    match said {
        Said::Message(message) => {
            let mut heading = vec![styled(message.role.name(), style_of(message.role))];
            if span.is_request && message.role == Role::Assistant {
                heading.push(figures(span, words::short_label(span)));
            }
            heading
        }
        Said::Error(_) => Spans::new(),
        _ => {
            let (mut heading, outcome) = words::step(*step, span);
            heading.extend(outcome);
            let number = number
                .map(|number| format!("step {number}"))
                .unwrap_or_default();
            heading.push(match step.role {
                steps::StepRole::Span | steps::StepRole::Attempt(_) => figures(span, &number),
                _ => faint(format!("  {number}")),
            });
            heading
        }
    }
}

fn figures(span: NodeRef<'_>, first: &str) -> Span<'static> {
    let mut figures = vec![first.to_owned(), words::time(span.span().duration())];
    if span.is_request {
        figures.push(words::tokens(span.usage.tokens()));
    }
    faint(format!("  {}", words::joined(figures)))
}

fn body(page: &mut Page, Block { step, said }: &Block) {
    match said {
        Said::Message(message) => content::parts(page, &message.parts),
        Said::Heading => {}
        Said::Run {
            arguments,
            result,
            error,
        } => {
            let is_retry = matches!(step.role, steps::StepRole::Attempt(2..));
            if !arguments.is_null() && !is_retry {
                value::write(page, "", arguments);
            }
            if !result.is_null() {
                value::write(page, "→ ", result);
            }
            match error {
                Some(error) => content::error(page, error),
                None => content::bad_exit(page, result),
            }
        }
        Said::Error(error) => content::error(page, error),
        Said::Gone => page.wrapped([styled(Gone, WARNING)]),
    }
}
