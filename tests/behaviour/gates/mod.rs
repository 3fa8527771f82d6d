//! The expectations of `check`, and the MCP server.

mod budgets;
mod expectations;
mod mcp;
mod settings;

use serde_json::Value as Json;

use crate::support::Folder;
use crate::support::spans::{Span, lines};

/// The verdict on the one expectation that these options state, for the file `run`.
#[track_caller]
fn verdict_in(folder: &Folder, options: &[&str]) -> Json {
    let ran = folder.run(&[&["check", "run", "--json"], options].concat());
    let verdict = ran.json()["expectations"][0].clone();
    assert_eq!(ran.status, i32::from(verdict["passed"] != true));
    verdict
}

fn folder_with(spans: &[Span]) -> Folder {
    let folder = Folder::new();
    folder.write("run", lines(spans));
    folder
}

/// A turn with one model response for each list of tools, whose calls run one after another.
fn turn(conversation: &str, trace: u64, ordinal: u64, responses: &[&[&str]]) -> Vec<Span> {
    let step = |id: u64, operation| {
        let start = trace * 1000 + id * 10;
        Span::new(trace, id, 1, operation, [start, start + 5])
    };
    let agent = Span::new(
        trace,
        1,
        0,
        "invoke_agent",
        [trace * 1000, trace * 1000 + 900],
    )
    .with("gen_ai.conversation.id", conversation)
    .with("gen_ai.turn.index", ordinal);
    let mut spans = vec![agent];
    for tools in responses {
        let request = step(spans.len() as u64 + 1, "chat");
        spans.push(
            request
                .with("gen_ai.request.model", "gpt-4o")
                .tokens(1000, 10),
        );
        for tool in *tools {
            let id = spans.len() as u64 + 1;
            spans.push(step(id, "execute_tool").call(tool, &format!("call_{trace}_{id}")));
        }
    }
    spans
}
