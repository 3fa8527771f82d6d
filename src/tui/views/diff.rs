use super::{Title, View};
use crate::answer::diff::Diff;
use crate::render::text as view;
use crate::tui::app::App;
use crate::tui::pages::{Wanted, wanted};

pub const VIEW: View = View {
    keys: "d",
    help: "compare with the marked conversation",
    title: Title::Fixed("Comparison"),
    is_wide: true,
    toggles: true,
    page,
    ..View::PLAIN
};

fn page(app: &App) -> Option<Wanted> {
    let (conversation, snapshot) = (app.selected()?, app.snapshot.clone());
    let marked = app
        .marked
        .filter(|key| *key != conversation.key)
        .and_then(|key| snapshot.get(key))
        .cloned();
    wanted(
        (VIEW, conversation.key, app.marked),
        app.version,
        move |page| {
            let Some(marked) = marked else {
                return page.paragraph("FindingKey one conversation with `x`, select another, and they are compared here.");
            };
            let names = [&marked, &conversation].map(|side| side.key.to_string());
            let sides = [marked, conversation].map(|side| snapshot.with_only([side]));
            view::diff::of(
                page,
                &Diff::of(sides.each_ref()),
                names.each_ref().map(String::as_str),
            );
        },
    )
}
