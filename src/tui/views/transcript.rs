use super::{Body, View};

pub const VIEW: View = View {
    keys: "2 t",
    help: "transcript",
    tab: Some("Read"),
    hints: &[
        "j/k scroll",
        ",/. call",
        "⏎ unfold",
        "{/} turn",
        "t steps",
        "m prompt",
        "Z unfold all",
        "o pager",
        "w save",
    ],
    toggles: true,
    body: Body::Transcript,
    ..View::PLAIN
};
