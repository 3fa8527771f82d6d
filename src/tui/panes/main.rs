//! The main pane: its title, the tabs of the views, and the view itself.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::frame::{self, TabStrip, border, fitted, width};
use super::{costs, steps};
use crate::conversation::{Conversation, ConversationKey};
use crate::render::text::style::{self, ACCENT, faint, plain, strong, styled};
use crate::render::text::{Spans, words};
use crate::tui::App;
use crate::tui::arrangement::Pane;
use crate::tui::tree::Tree;
use crate::tui::views::{Body, Title, VIEWS, View};

/// From this width, the title names the user or project.
const ROOM_FOR_OWNER: usize = 60;

pub fn draw(app: &App, buffer: &mut Buffer) {
    border(
        buffer,
        app.layout.pane(Pane::Main),
        app.has_keys(Pane::Main),
        title(app),
    );
    tabs(app).draw(buffer);
    match (app.body(), &app.tree) {
        (Body::Tree, Some(tree)) => steps::draw(app, tree, buffer),
        (Body::Transcript, Some(tree)) => draw_transcript(app, tree, buffer),
        (Body::Costs, _) => costs::draw(app, buffer),
        _ => frame::page(buffer, app.layout.text(Pane::Main), &app.main_page),
    }
}

/// On the bottom border.
pub fn tabs(app: &App) -> TabStrip<View> {
    let pane = app.layout.pane(Pane::Main);
    let cells = if app.tree.is_some() {
        pane.width.saturating_sub(1)
    } else {
        0
    };
    let line = Rect::new(
        pane.x + 1,
        pane.bottom().saturating_sub(1),
        cells.saturating_sub(1),
        1,
    );
    let current = app.shown_view();
    TabStrip::new(line, tab_names(current, line.width.into()), current)
}

/// Every view has its key. The current one has its name too, and so do the first ones, as far as there is room.
fn tab_names(current: View, cells: usize) -> Vec<(String, View)> {
    const PADDING: usize = 2;
    let mut tabs = Vec::new();
    for view in VIEWS.iter().filter(|view| view.tab.is_some()) {
        let key = view.keys.split(' ').next().unwrap_or_default();
        tabs.push((key.to_owned(), *view));
    }
    let mut used: usize = tabs.iter().map(|(key, _)| key.len() + PADDING).sum();
    let mut by_claim: Vec<_> = tabs.iter_mut().collect();
    by_claim.sort_by_key(|(_, view)| *view != current);
    for (text, view) in by_claim {
        let name = view.tab.unwrap_or_default();
        used += name.len() + 1;
        if used >= cells {
            break;
        }
        *text = format!("{text} {name}");
    }
    tabs
}

fn title(app: &App) -> Spans {
    match (app.shown_view().title, &app.tree) {
        (Title::Fixed(title), _) => vec![strong(title)],
        (Title::Listed(title), _) if app.listing.is_narrowed() => {
            vec![
                strong(title),
                faint(" · "),
                styled(app.listing.narrowing(), ACCENT),
            ]
        }
        (Title::Listed(title), _) => vec![strong(title), faint(" · all conversations")],
        (Title::Conversation, Some(tree)) => conversation_title(app, tree),
        (Title::Conversation, None) => Spans::new(),
    }
}

/// The question gives way, so that the verdict stays in sight.
fn conversation_title(app: &App, tree: &Tree) -> Spans {
    let cells = usize::from(app.layout.text(Pane::Main).width);
    let caption = app.captions.of_conversation(tree.conversation.key);
    let mut tail = Spans::new();
    if cells >= ROOM_FOR_OWNER
        && let Some(owner) = caption.and_then(|caption| caption.owner.as_deref())
    {
        tail.extend(fitted([faint(format!(" · {owner}"))], cells / 4));
    }
    if tree.options.is_raw && matches!(app.body(), Body::Tree) {
        tail.push(faint(" · all spans"));
    }
    tail.push(faint(" · "));
    tail.extend(verdict(&tree.conversation));
    let question = caption.and_then(|caption| caption.question.clone());
    let name = question.unwrap_or_else(|| tree.conversation.key.to_string());
    let mut title = fitted([strong(name)], cells.saturating_sub(width(&tail)));
    title.extend(tail);
    title
}

fn verdict(conversation: &Conversation) -> Spans {
    if conversation.key == ConversationKey::Other || words::is_undecided(conversation) {
        return vec![faint(words::verdict(conversation))];
    }
    let (sign, style) = style::of_mode(conversation.mode());
    vec![
        styled(sign, style),
        plain(" "),
        faint(conversation.mode().name()),
    ]
}

/// A line in the padding marks the passage that has the cursor.
fn draw_transcript(app: &App, tree: &Tree, buffer: &mut Buffer) {
    let area = app.layout.text(Pane::Main);
    for (row, (line, position)) in area.rows().zip(app.reader.lines()) {
        buffer.set_line(row.x, row.y, line, row.width);
        if position == tree.cursor && line.width() > 0 {
            buffer[(row.x - 1, row.y)].set_char('▎').set_style(ACCENT);
        }
    }
}
