use super::View;

pub const VIEW: View = View {
    keys: "3",
    help: "timeline, with the critical path",
    tab: Some("Time"),
    hints: &[
        "j/k move",
        "+/- zoom",
        "{/} turn",
        "p all spans",
        "Esc back",
    ],
    ..View::PLAIN
};
