use super::{Body, Title, View};
use crate::answer::Disclosure;
use crate::answer::diff::Comparison;
use crate::render::text;
use crate::tui::App;
use crate::tui::scroll::LazyPage;

pub const VIEW: View = View {
    keys: "d",
    help: "compare with the marked conversation",
    title: Title::Fixed("Comparison"),
    toggles: true,
    body: Body::Page(draft),
    ..View::PLAIN
};

fn draft(app: &App) -> Option<LazyPage> {
    let snapshot = app.data.snapshot.clone();
    let marked = app.listing.marked.and_then(|key| snapshot.get(key));
    let sides = match (marked, app.selected()) {
        (Some(marked), Some(selected)) if marked.key != selected.key => [marked.clone(), selected],
        _ => {
            return Some(LazyPage::new(VIEW, (), |page| {
                page.paragraph(
                    "Mark one conversation with `x`, select another, and they are compared here.",
                )
            }));
        }
    };
    let comparison = Comparison {
        prices: app.data.prices.clone(),
        thresholds: app.data.thresholds,
        disclosure: Disclosure::WithContent,
    };
    let names = sides.each_ref().map(|side| side.key.to_string());
    Some(LazyPage::new(
        (VIEW, names.clone()),
        app.data.version,
        move |page| {
            let sides = sides.map(|side| snapshot.with_only([side]));
            let diff = comparison.of(sides.each_ref().into());
            text::diff::of(page, &diff, names.each_ref().map(String::as_str));
        },
    ))
}
