//! Text from spans stays text, and content stays out of what has none.

use serde_json::json;

use crate::support::explorer::Explorer;
use crate::support::spans::{Span, lines, turn};
use crate::support::{Folder, assert_has, assert_lacks, data};

const HOSTILE: &str = "=1+1\x1b]0;x\x07\x1b[2J\u{9b}31m\u{202e}<b>&\"```\n# ]]>";
const OBEYED: [&str; 5] = ["\x1b", "\x07", "\u{9b}", "\u{202e}", "\r"];

fn hostile() -> Folder {
    let keys = [
        "name",
        "gen_ai.tool.name",
        "gen_ai.agent.name",
        "gen_ai.conversation.id",
        "gen_ai.tool.call.id",
        "error.type",
        "gen_ai.tool.call.result",
        "gen_ai.request.model",
    ];
    let spoil = |span| {
        keys.iter()
            .fold(span, |span: Span, key| span.with(key, HOSTILE))
            .with(&format!("gen_ai.usage.{HOSTILE}"), 1)
            .with("scope", json!({"name": HOSTILE}))
    };
    let folder = Folder::new();
    folder.write(
        "spans.jsonl",
        lines(&turn("c1", 1, 0, HOSTILE).map(spoil)) + HOSTILE,
    );
    folder
}

#[test]
fn no_command_prints_what_a_terminal_would_obey() {
    let folder = hostile();
    let commands = [
        "report",
        "report --json",
        "check",
        "check --json",
        "check --junit -",
        "show latest",
        "show latest --format markdown",
        "show latest --format otlp",
        "show =2",
        "diff spans.jsonl",
        "export --content --out -",
        "export --content --format csv --out -",
    ];
    for command in commands {
        let ran = folder.run(
            &command
                .split(' ')
                .chain(["spans.jsonl"])
                .collect::<Vec<_>>(),
        );
        assert!(
            !ran.stdout.is_empty() || command == "show =2",
            "{command}: {}",
            ran.stderr
        );
        assert_lacks(&(ran.stdout + &ran.stderr), &OBEYED);
    }
}

#[test]
fn every_view_shows_a_sign_for_what_a_terminal_would_obey() {
    let mut explorer = Explorer::open([160, 50], &[hostile().path("spans.jsonl")]);
    // Text that was not made safe would lose its escapes in ratatui, and so lack their signs.
    for key in ["]", "m", "a", "Esc", "2", "3", "4", "5", "6"] {
        let screen = explorer.press(key).screen();
        assert_has(&screen, &["=1+1␛]0;x␇"]);
        assert_lacks(&screen, &["1]0;x", "1?]0;x"]);
    }
    explorer.press("1 m y j Enter");
    assert!(
        matches!(&explorer.requests[..], [tracetail::tui::TerminalRequest::Copy(text)] if !text.contains('\x1b'))
    );
}

#[test]
fn cells_are_no_formulas_and_markup_is_quoted() {
    let folder = hostile();
    let csv = folder
        .run(&[
            "export",
            "spans.jsonl",
            "--content",
            "--format",
            "csv",
            "--out",
            "-",
        ])
        .stdout;
    let cells: Vec<_> = csv::Reader::from_reader(csv.as_bytes())
        .records()
        .flat_map(|row| row.unwrap().iter().map(str::to_owned).collect::<Vec<_>>())
        .collect();
    assert!(
        cells.iter().any(|cell| cell.starts_with("'=1+1"))
            && !cells.iter().any(|cell| cell.starts_with('='))
    );
    assert_lacks(
        &folder.run(&["check", "spans.jsonl", "--junit", "-"]).stdout,
        &["<b>", "]]>", "&\""],
    );
    let markdown = folder
        .run(&["show", "latest", "spans.jsonl", "--format", "markdown"])
        .stdout;
    let is_markup = |event: &pulldown_cmark::Event<'_>| {
        matches!(
            event,
            pulldown_cmark::Event::Html(_) | pulldown_cmark::Event::InlineHtml(_)
        )
    };
    assert_eq!(
        (
            pulldown_cmark::Parser::new(&markdown)
                .filter(is_markup)
                .count(),
            markdown.contains("<b>")
        ),
        (0, true)
    );
}

#[test]
fn without_content_there_is_none_anywhere() {
    let (folder, secret) = (Folder::new(), "the secret plan is this");
    let leak = |span: Span| {
        let events = json!([{"name": secret, "attributes": {"content": secret}}, {"name": "exception", "attributes": {"exception.message": secret}}]);
        let span = span
            .with("vendor.note", secret)
            .with("events", events)
            .with("status", json!({"code": 2, "message": secret}));
        span.with("error.type", secret).with("name", secret).with(
            "resource",
            json!({"attributes": {"process.command_args": secret}}),
        )
    };
    folder.write("spans.jsonl", lines(&turn("c1", 1, 0, secret).map(leak)));
    assert_has(
        &folder
            .run(&["show", "c1", "spans.jsonl", "--format", "otlp"])
            .stdout,
        &[secret],
    );
    let inputs = [
        "spans.jsonl".into(),
        data("corpus/strands"),
        data("corpus/google-adk"),
        data("corpus/langgraph-openllmetry"),
        data("corpus/vercel-ai-legacy"),
    ];
    for input in &inputs {
        let commands = [
            "show latest --no-content --format otlp",
            "show latest --no-content",
            "export --out -",
            "export --out - --table calls",
            "export --out - --table turns",
        ];
        for command in commands {
            let ran = folder.run(
                &command
                    .split(' ')
                    .chain([input.as_str()])
                    .collect::<Vec<_>>(),
            );
            assert!(ran.status == 0 && !ran.stdout.is_empty());
            assert_lacks(&ran.stdout, &["secret", "Lisbon", "LIS"]);
        }
    }
}
