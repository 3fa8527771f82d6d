//! The inspector: its title, its tabs and its page.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use strum::VariantArray;

use super::frame::{self, TabStrip, border};
use crate::answer::steps::StepRole;
use crate::base::text::{clip, width};
use crate::render::text::style::strong;
use crate::render::text::words;
use crate::tui::App;
use crate::tui::arrangement::{Pane, Tab};

/// The tabs and the borders take so many cells of the top line.
const TABS_CELLS: usize = 48;
const SHORTEST_TITLE: usize = 8;

pub fn draw(app: &App, buffer: &mut Buffer) {
    let pane = Pane::Inspector;
    border(
        buffer,
        app.layout.pane(pane),
        app.has_keys(pane),
        vec![strong(title(app))],
    );
    tabs(app).draw(buffer);
    frame::page(buffer, app.layout.text(pane), &app.inspector_page);
}

/// After the title. A conversation has none.
pub fn tabs(app: &App) -> TabStrip<Tab> {
    let pane = app.layout.pane(Pane::Inspector);
    let taken = width(&title(app)) as u16 + 4;
    let line = Rect::new(
        pane.x + taken,
        pane.y,
        pane.width.saturating_sub(taken + 1),
        1,
    );
    let tabs = if app.inspects_conversation() {
        &[]
    } else {
        Tab::VARIANTS
    };
    let names = tabs.iter().map(|tab| (<&str>::from(tab).to_owned(), *tab));
    TabStrip::new(line, names, app.arrangement.tab)
}

fn title(app: &App) -> String {
    let (false, Some(tree), Some(place)) =
        (app.inspects_conversation(), &app.tree, app.inspected())
    else {
        return "Conversation".into();
    };
    let is_summary = app.arrangement.tab == Tab::Summary;
    let label = place.look(words::short_label);
    let title = match (tree.step().map(|step| step.role), tree.step_number()) {
        (None, _) if is_summary => format!("turn {}", tree.timeline[tree.cursor.entry].number),
        (Some(StepRole::Set { .. }), _) if is_summary => "parallel calls".into(),
        (_, Some(number)) => format!("step {number} · {label}"),
        _ => label.into(),
    };
    let cells = usize::from(app.layout.pane(Pane::Inspector).width);
    clip(&title, cells.saturating_sub(TABS_CELLS).max(SHORTEST_TITLE))
}
