use super::View;

pub const VIEW: View = View {
    keys: "1",
    help: "turns and calls",
    tab: Some("Turns"),
    hints: "j/k move,⏎ fold,t read,m messages,] flag,s set,e failure,p plumbing,/ search,f follow,w save",
    ..View::PLAIN
};
