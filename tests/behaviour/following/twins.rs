//! One request that is recorded in two traces, which come one after the other.

use super::follow;
use crate::support::spans::{Span, lines};
use crate::support::{Folder, wait_for};

fn request(trace: u64, parent: u64, times: [u64; 2]) -> Span {
    let span = Span::new(trace, 2, parent, "chat", times).tokens(100, 10);
    span.with("gen_ai.request.model", "gpt-4o")
        .with("gen_ai.response.id", "r1")
}

#[test]
fn a_request_counts_once_whichever_of_its_traces_comes_first() {
    let agent = Span::new(1, 1, 0, "invoke_agent", [0, 900]);
    let whole = lines(&[request(1, 1, [10, 500]), agent]);
    let twin = lines(&[request(2, 0, [20, 490])]);
    for [first, second] in [[&whole, &twin], [&twin, &whole]] {
        let folder = Folder::new();
        let engine = follow(folder.write("spans", first));
        assert_eq!(engine.snapshot().tally.input_tokens, 100);
        folder.append("spans", second);
        let snapshot = wait_for(&engine, "both traces", |snapshot| snapshot.tally.spans == 3);
        let tally = &snapshot.tally;
        assert_eq!(
            (tally.turns, tally.llm_calls, tally.input_tokens),
            (1, 1, 100)
        );
    }
}
