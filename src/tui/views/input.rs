use super::{Title, View};
use crate::render::text as view;
use crate::tui::app::App;
use crate::tui::pages::{Wanted, wanted};

pub const VIEW: View = View {
    keys: "7",
    help: "skipped records, and the runtime's log",
    tab: Some("Log"),
    title: Title::Fixed("Input and log"),
    page,
    ..View::PLAIN
};

fn page(app: &App) -> Option<Wanted> {
    let (selected, input) = (app.selected(), app.snapshot.input.clone());
    let key = selected.as_ref().map(|conversation| conversation.key);
    wanted((VIEW, key), app.version, move |page| {
        view::input::sources(page, &input, selected.as_deref())
    })
}
