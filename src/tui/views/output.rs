use super::{Body, Title, View};
use crate::render::text;
use crate::tui::App;
use crate::tui::scroll::LazyPage;

pub const VIEW: View = View {
    keys: "0",
    help: "the output of the program that `run --watch` started",
    title: Title::Fixed("Program output"),
    hints: &["j/k scroll", "o pager", "0 back"],
    toggles: true,
    body: Body::Page(draft),
    ..View::PLAIN
};

pub fn draft(app: &App) -> Option<LazyPage> {
    let Some(program) = app.program.clone() else {
        return Some(LazyPage::new(VIEW, (), |page| {
            page.paragraph(
                "With `tracetail run --watch -- COMMAND`, what the program prints is here.",
            )
        }));
    };
    let draft = LazyPage::new(VIEW, program.written(), move |page| {
        match program.output().as_str() {
            "" => page.paragraph("The program has printed nothing."),
            output => text::value::terminal_output(page, output),
        }
    });
    Some(draft.like_a_log())
}
