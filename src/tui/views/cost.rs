use super::{Body, Title, View};
use crate::answer::overview::Overview;
use crate::render::text;
use crate::tui::App;
use crate::tui::scroll::Draft;

pub const VIEW: View = View {
    keys: "5",
    help: "cost by model, tool, agent and time",
    tab: Some("Cost"),
    title: Title::Listed("Cost"),
    body: Body::Page(draft),
    ..View::PLAIN
};

fn draft(app: &App) -> Option<Draft> {
    let scope = app.scope()?;
    Some(Draft::new(
        (VIEW, app.listing.subject()),
        scope.version,
        move |page| {
            let conversations = scope.snapshot.newest_first();
            let turns: Vec<_> = conversations.flat_map(|one| &one.turns).collect();
            let overview = Overview::of(&turns, &scope.prices);
            text::overview::chart(page, &overview);
            text::overview::subjects(page, &overview);
        },
    ))
}
