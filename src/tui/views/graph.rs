use super::{Body, Title, View};
use crate::answer::graph;
use crate::render::text;
use crate::tui::App;
use crate::tui::scroll::LazyPage;

pub const VIEW: View = View {
    keys: "6",
    help: "who called whom",
    tab: Some("Graph"),
    title: Title::Listed("Who called whom"),
    body: Body::Page(draft),
    ..View::PLAIN
};

fn draft(app: &App) -> Option<LazyPage> {
    let scope = app.scope()?;
    Some(LazyPage::new(
        (VIEW, app.listing.subject()),
        scope.version,
        move |page| {
            let conversations = scope.snapshot.newest_first();
            let turns: Vec<_> = conversations.flat_map(|one| &one.turns).collect();
            text::graph::of(page, &graph::of(&turns))
        },
    ))
}
