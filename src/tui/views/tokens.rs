use super::View;
use crate::render::text as view;
use crate::tui::app::App;
use crate::tui::pages::{Wanted, wanted};

pub const VIEW: View = View {
    keys: "4",
    help: "tokens: counted, repeated, held",
    tab: Some("Tokens"),
    page,
    ..View::PLAIN
};

fn page(app: &App) -> Option<Wanted> {
    let (conversation, snapshot) = (app.selected()?, app.snapshot.clone());
    wanted((VIEW, conversation.key), app.version, move |page| {
        view::tokens::of(page, &snapshot.tally, &conversation)
    })
}
