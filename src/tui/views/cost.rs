use super::{Title, View};
use crate::answer::overview::Overview;
use crate::base::digest;
use crate::render::text as view;
use crate::tui::app::App;
use crate::tui::pages::{Listed, Wanted, wanted};

pub const VIEW: View = View {
    keys: "5",
    help: "cost by model, tool, agent and time",
    tab: Some("Cost"),
    title: Title::Listed("Cost"),
    is_wide: true,
    page,
    ..View::PLAIN
};

fn page(app: &App) -> Option<Wanted> {
    let (conversation, listed, prices) = (app.selected()?, Listed::of(app), app.prices.clone());
    wanted(
        (VIEW, app.listing.subject()),
        digest((listed.version, conversation.key)),
        move |page| {
            let overview = Overview::of(&listed.turns(), &prices);
            view::overview::chart(page, &overview);
            view::overview::subjects(page, &overview);
            view::overview::context_growth(page, &conversation);
        },
    )
}
