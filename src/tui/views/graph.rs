use super::{Title, View};
use crate::answer as query;
use crate::render::text as view;
use crate::tui::app::App;
use crate::tui::pages::{Listed, Wanted, wanted};

pub const VIEW: View = View {
    keys: "6",
    help: "who called whom",
    tab: Some("Graph"),
    title: Title::Listed("Who called whom"),
    page,
    ..View::PLAIN
};

fn page(app: &App) -> Option<Wanted> {
    let listed = app.selected().map(|_| Listed::of(app))?;
    wanted((VIEW, app.listing.subject()), listed.version, move |page| {
        view::graph::of(page, &query::graph::of(&listed.turns()))
    })
}
