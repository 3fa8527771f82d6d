use super::{Body, View};
use crate::render::text;
use crate::tui::App;
use crate::tui::scroll::LazyPage;

pub const VIEW: View = View {
    keys: "4",
    help: "tokens: which are counted, and why a dashboard says more",
    tab: Some("Tokens"),
    body: Body::Page(draft),
    ..View::PLAIN
};

fn draft(app: &App) -> Option<LazyPage> {
    let conversation = app.selected()?;
    let snapshot = app.data.snapshot.clone();
    Some(LazyPage::new(
        (VIEW, conversation.key),
        app.data.version,
        move |page| text::tokens::of(page, &snapshot.tally, &conversation),
    ))
}
