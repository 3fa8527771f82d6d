//! The list of conversations.

use ratatui::buffer::Buffer;

use super::frame::{border, put, row, window};
use crate::answer::Order;
use crate::base::text;
use crate::base::units::{count, duration, short_count};
use crate::conversation::{Conversation, ConversationKey};
use crate::render::text::style::{self, ACCENT, FAINT, WARNING, faint, plain, strong, styled};
use crate::render::text::{Spans, words};
use crate::tui::app::{App, Pane};

pub fn draw(app: &mut App, buffer: &mut Buffer) {
    let area = app.layout.text(Pane::Conversations);
    border(
        buffer,
        app.layout.pane(Pane::Conversations),
        app.focus == Pane::Conversations,
        title(app),
    );
    let Some(selected) = app.tree.as_ref().map(|tree| &tree.conversation) else {
        return;
    };
    let [before, after] =
        [true, false].map(|backwards| app.listing.beyond(&app.snapshot, selected, backwards));
    let listed = window(
        &mut app.list_line,
        area.height.into(),
        before,
        selected,
        after,
        true,
    );
    let rows: Vec<_> = listed
        .into_iter()
        .map(|conversation| describe(app, conversation, area.width))
        .collect();
    for (at, (line, (left, right))) in area.rows().zip(rows).enumerate() {
        put(buffer, line, left, right);
        row(
            app,
            buffer,
            Pane::Conversations,
            line,
            at as isize - app.list_line as isize,
        );
    }
}

fn title(app: &App) -> Spans {
    let listing = &app.listing;
    let order = faint(if listing.order == Order::Time {
        String::new()
    } else {
        format!(" by {}", listing.order.name())
    });
    let Some(found) = listing.found().filter(|_| !listing.query.is_empty()) else {
        return vec![
            strong(if order.content.len() > 9 {
                "Sorted"
            } else {
                "Conversations"
            }),
            order,
        ];
    };
    let unread = styled(
        if found.unread > 0 {
            " ⚠ some records are gone"
        } else {
            ""
        },
        WARNING,
    );
    let number = format!(
        "{}{} ",
        count(found.conversations.len() as u64),
        if listing.task.is_busy() { "…" } else { "" }
    );
    vec![
        strong(number),
        styled(format!("/{}", listing.query), ACCENT),
        order,
        unread,
    ]
}

fn describe(app: &App, conversation: &Conversation, width: u16) -> (Spans, Spans) {
    let tally = &conversation.tally;
    let (sign, style) = match conversation.key {
        key if app.marked == Some(key) => ("◆", ACCENT),
        ConversationKey::Other => ("·", FAINT),
        _ if tally.running > 0 => ("●", ACCENT),
        _ => style::of_mode(conversation.mode()),
    };
    let turns = if conversation.key == ConversationKey::Other {
        conversation.turns.len() as u64
    } else {
        tally.turns.into()
    };
    let figure = match app.listing.order {
        Order::Cost => words::cost(tally),
        Order::Tokens => short_count(tally.tokens()),
        Order::Duration => duration(tally.nanos as u64),
        _ if width >= 34 => {
            format!("{:>2} {:>8}", short_count(turns), words::cost(tally))
        }
        _ => format!("{:>2}", short_count(turns)),
    };
    let mut right = words::flags(tally);
    right.push(faint(format!(" {figure}")));
    // Ids that are too long tend to differ at their end.
    let (id, room) = (
        conversation.key.to_string(),
        usize::from(width).saturating_sub(super::frame::width(&right) + 3),
    );
    let end = &id[id.floor_char_boundary(id.len().saturating_sub(4))..];
    let id = if text::width(&id) > room {
        text::clip(&id, room.saturating_sub(text::width(end))) + end
    } else {
        id
    };
    (vec![styled(format!("{sign} "), style), plain(id)], right)
}
