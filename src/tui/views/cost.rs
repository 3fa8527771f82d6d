use super::{Body, Title, View};

pub const VIEW: View = View {
    keys: "5",
    help: "cost by model, user, tool or day; Enter narrows the list",
    tab: Some("Cost"),
    title: Title::Listed("Cost"),
    hints: &[
        "j/k move",
        "h/l group by",
        "⏎ list these",
        "c sort",
        "b by attribute",
        "Esc back",
    ],
    body: Body::Costs,
    ..View::PLAIN
};
