use super::View;

pub const VIEW: View = View {
    keys: "1",
    help: "turns and their steps",
    tab: Some("Turns"),
    hints: &[
        "j/k move",
        "t read",
        "m prompt",
        "C changes",
        "e failure",
        "! problems",
        "/ search",
        "⏎ fold",
        "f follow",
        "w save",
    ],
    ..View::PLAIN
};
