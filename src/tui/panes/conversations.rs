//! The list of conversations.

use ratatui::buffer::Buffer;
use ratatui::text::Span;

use super::frame::{border, cursor, put, width};
use crate::answer::Order;
use crate::base::text::{self, clip};
use crate::base::units::{count, duration, short_age, short_count};
use crate::base::{Nanos, now};
use crate::conversation::{Conversation, ConversationKey};
use crate::render::text::style::{self, ACCENT, FAINT, WARNING, faint, plain, strong, styled};
use crate::render::text::{Spans, words};
use crate::tui::App;
use crate::tui::arrangement::Pane;

/// From this width, a row names its user or project.
const ROOM_FOR_OWNER: u16 = 46;
const OWNER_CELLS: usize = 10;

pub fn draw(app: &App, buffer: &mut Buffer) {
    let pane = Pane::Conversations;
    let area = app.layout.text(pane);
    border(
        buffer,
        app.layout.pane(pane),
        app.has_keys(pane),
        title(app),
    );
    let window = &app.listing.window;
    let figures: Vec<_> = window
        .rows
        .iter()
        .map(|one| figure(one, app.listing.order))
        .collect();
    let figure_cells = figures
        .iter()
        .map(|figure| text::width(figure))
        .max()
        .unwrap_or(0);
    for (at, (line, conversation)) in area.rows().zip(&window.rows).enumerate() {
        let mut right = alarm(conversation);
        let caption = app.captions.of_conversation(conversation.key);
        if area.width >= ROOM_FOR_OWNER
            && let Some(owner) = caption.and_then(|caption| caption.owner.as_deref())
        {
            right.push(faint(format!(" {}", clip(owner, OWNER_CELLS))));
        }
        right.push(faint(format!(" {:>3}", age_of(conversation.end()))));
        if figure_cells > 0 {
            right.push(plain(format!(" {:>figure_cells$}", figures[at])));
        }
        let room = usize::from(area.width).saturating_sub(width(&right) + 3);
        let name = match caption.and_then(|caption| caption.question.as_deref()) {
            Some(question) => question.into(),
            None => short_id(conversation.key, room),
        };
        put(
            buffer,
            line,
            vec![sign(app, conversation), plain(name)],
            right,
        );
        if at == window.cursor_line {
            cursor(buffer, line, app.has_keys(pane));
        }
    }
}

fn title(app: &App) -> Spans {
    let listing = &app.listing;
    let mut title = match listing.found() {
        Some(found) if listing.is_narrowed() => {
            let more = if listing.is_searching() { "…" } else { "" };
            let number = count(found.conversations.len() as u64);
            vec![
                strong(format!("{number}{more} ")),
                styled(listing.narrowing(), ACCENT),
            ]
        }
        _ => vec![strong("Conversations")],
    };
    if listing.order != Order::Time {
        title.push(faint(format!(" by {}", listing.order.name())));
    }
    if listing.found().is_some_and(|found| found.unread > 0) {
        title.push(styled(" ⚠ some records are gone", WARNING));
    }
    title
}

fn sign(app: &App, conversation: &Conversation) -> Span<'static> {
    let (sign, style) = match conversation.key {
        key if app.listing.marked == Some(key) => ("◆", ACCENT),
        ConversationKey::Other => ("·", FAINT),
        _ if conversation.tally.running > 0 => ("●", ACCENT),
        _ => style::of_mode(conversation.mode()),
    };
    styled(format!("{sign} "), style)
}

/// Its failures; unless one of them lasted, also a sign for errors and warnings in the trace itself.
fn alarm(conversation: &Conversation) -> Spans {
    let tally = &conversation.tally;
    let mut signs = words::failures(tally);
    if let (0, Some(worst)) = (tally.unrecovered, words::flags(tally).first()) {
        signs.insert(0, styled(" ⚠", worst.style));
    }
    // The row has a gap before them already.
    if let Some(first) = signs.first_mut() {
        *first = styled(first.content.trim_start(), first.style);
    }
    signs
}

/// The figure by which the list is sorted, or else the cost.
fn figure(conversation: &Conversation, order: Order) -> String {
    let tally = &conversation.tally;
    match order {
        Order::Tokens => short_count(tally.tokens()),
        Order::Duration => duration(tally.nanos as u64),
        _ => words::short_cost(tally),
    }
}

/// Nothing if the time is not known.
pub fn age_of(time: Nanos) -> String {
    match time {
        0 => String::new(),
        _ => short_age(now().saturating_sub(time)),
    }
}

/// Ids that are too long tend to differ at their end.
fn short_id(key: ConversationKey, room: usize) -> String {
    let id = key.to_string();
    if text::width(&id) <= room {
        return id;
    }
    let end = &id[id.floor_char_boundary(id.len().saturating_sub(4))..];
    clip(&id, room.saturating_sub(text::width(end))) + end
}
