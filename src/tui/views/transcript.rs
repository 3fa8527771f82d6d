use super::View;
use crate::render::text as view;
use crate::tui::app::App;
use crate::tui::pages::{Wanted, state_of, wanted};
use crate::tui::tree::Tree;

/// The transcript is written so many turns at a time.
pub const CHAPTER: usize = 20;

pub const VIEW: View = View {
    keys: "2 t",
    help: "transcript",
    tab: Some("Read"),
    hints: "j/k scroll,{/} turn,: go to,z zoom,o pager,w save,Esc back",
    toggles: true,
    page,
    ..View::PLAIN
};

fn page(app: &App) -> Option<Wanted> {
    let Tree {
        conversation,
        timeline,
        cursor,
        ..
    } = app.tree.as_ref()?;
    let (timeline, store, first) = (
        timeline.clone(),
        app.snapshot.store.clone(),
        cursor.entry / CHAPTER * CHAPTER,
    );
    wanted(
        (VIEW, conversation.key, first),
        state_of(conversation),
        move |page| {
            if !view::transcript::turns(
                page,
                &timeline,
                first..timeline.len().min(first + CHAPTER),
                &store,
            ) {
                page.gap();
                page.paragraph(view::content::NO_CONTENT);
            }
        },
    )
}
