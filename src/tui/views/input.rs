use super::{Body, Title, View};
use crate::render::text;
use crate::tui::App;
use crate::tui::scroll::LazyPage;

pub const VIEW: View = View {
    keys: "7",
    help: "the input: skipped records, and the runtime's log",
    tab: Some("Input"),
    title: Title::Fixed("What was read"),
    body: Body::Page(draft),
    ..View::PLAIN
};

fn draft(app: &App) -> Option<LazyPage> {
    let selected = app.selected();
    let input = app.data.snapshot.input.clone();
    let key = selected.as_ref().map(|conversation| conversation.key);
    Some(LazyPage::new((VIEW, key), app.data.version, move |page| {
        text::input::sources(page, &input, selected.as_deref())
    }))
}
