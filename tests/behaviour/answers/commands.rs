//! The headless commands.

use serde_json::{Value as Json, json};

use crate::support::spans::{Span, lines, turn};
use crate::support::{Folder, assert_has, assert_lacks, data, demo, load};

fn recordings() -> impl Iterator<Item = String> {
    std::fs::read_dir(data("corpus"))
        .unwrap()
        .map(|entry| entry.unwrap().path().display().to_string())
}

#[test]
fn paths_alone_give_the_report_when_the_output_is_a_pipe() {
    let ran = Folder::new().run(&[&demo()]);
    assert_has(
        &ran.stdout,
        &[
            "~ trip-4812",
            "advisory: orphan, no turn ordinal",
            "3 authoritative · 4 advisory",
            "≥88,762 in · ≥1,885 out",
            "178,839 in",
            "186 in",
        ],
    );
    assert_lacks(&ran.stdout, &["Lisbon", "\x1b"]);
}

#[test]
fn cost_is_aware_of_the_cache_and_of_tiers_and_never_made_up() {
    let folder = Folder::new();
    let cost = |model: &str, input: u64, args: &[&str]| {
        let span = Span::new(1, 1, 0, "chat", [0, 1])
            .with("gen_ai.request.model", model)
            .with("gen_ai.provider.name", "github");
        folder.write(
            "spans.jsonl",
            lines(&[span
                .tokens(input, 100)
                .with("gen_ai.usage.cache_read.input_tokens", 800)]),
        );
        folder
            .run(&[&["report", "--json", "spans.jsonl"], args].concat())
            .json()["totals"]["cost_usd"]
            .clone()
    };
    assert_eq!(cost("claude-sonnet-4-5", 1000, &[]), 0.00234);
    assert_eq!(
        [190_800, 210_800].map(|input| cost("gemini-2.5-pro", input, &[])),
        [0.2386, 0.5267]
    );
    assert_eq!(cost("house-model", 1000, &[]), Json::Null);
    folder.write(
        "prices.toml",
        "[house-model]\ninput = 2\noutput = 10\ncache_read = 0.5\n",
    );
    assert_eq!(
        cost("House-Model-2026-01-01", 1000, &["--prices", "prices.toml"]),
        0.0018
    );
}

#[test]
fn check_fails_at_the_level_that_is_asked_for() {
    let folder = Folder::new();
    let status = |name: &str, args: &[&str]| {
        folder
            .run(
                &[
                    &["check", &data(&format!("scenarios/{name}/spans.jsonl"))],
                    args,
                ]
                .concat(),
            )
            .status
    };
    let levels = |name| {
        ["error", "warning", "note", "advisory"].map(|level| status(name, &["--fail-on", level]))
    };
    assert_eq!(levels("authoritative"), [0, 0, 0, 0]);
    assert_eq!(levels("attribute-bleed"), [1, 1, 1, 1]);
    assert_eq!(levels("agent-id-reused"), [0, 1, 1, 0]);
    assert_eq!(levels("no-ordinal"), [0, 0, 1, 1]);
    assert_eq!(status("attribute-bleed", &["--ignore", "cross-family"]), 0);
    assert_eq!(status("authoritative", &["--where", "nothing-has-this"]), 1);
    assert_has(
        &folder.run(&["check", "x", "--ignore", "orphans"]).stderr,
        &["did you mean `orphan`"],
    );
}

#[test]
fn check_groups_by_rule_and_emitter_and_gives_the_fix() {
    let folder = Folder::new();
    let ran = folder.run(&["check", &demo(), "--junit", "check.xml"]);
    assert_has(
        &ran.stdout,
        &[
            "note[retry]: 3 times from deskhand.agents 1.4.2",
            "set_attribute(\"gen_ai.turn.index\"",
            "Advisory: 4 of 7",
            "failed: 154 spans · 2 errors",
        ],
    );
    assert_has(
        &folder.read("check.xml"),
        &["failures=\"2\"", "<failure message="],
    );
    let json = folder.run(&["check", "--json", &demo()]).json();
    let counted: u64 = json["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|group| group["count"].as_u64().unwrap())
        .sum();
    assert_eq!(
        (&json["passed"], counted),
        (&json!(false), load(&[demo()]).tally.count(|_| true).into())
    );
}

#[test]
fn split_loses_nothing_and_makes_a_plain_sum_true() {
    let (folder, extra) = (
        Folder::new(),
        [
            "reported/cache-exclusive",
            "reported/usage-encodings",
            "formats/zipkin.json",
            "formats/jaeger.json",
        ]
        .map(data),
    );
    for input in recordings().chain(extra).chain([demo()]) {
        assert_eq!(
            folder
                .run(&[
                    "split",
                    &input,
                    "--accepted",
                    "a",
                    "--dead-letter",
                    "d",
                    "--force"
                ])
                .status,
            0
        );
        let [accepted, dead] = ["a", "d"].map(|name| {
            let requests = folder
                .read(name)
                .lines()
                .filter(|line| line.starts_with(r#"{"resourceSpans""#))
                .map(|line| serde_json::from_str(line).unwrap())
                .collect::<Vec<opentelemetry_proto::tonic::trace::v1::TracesData>>();
            requests
                .into_iter()
                .flat_map(|request| request.resource_spans)
                .flat_map(|resource| resource.scope_spans)
                .flat_map(|scope| scope.spans)
                .collect::<Vec<_>>()
        });
        let attributes = accepted
            .iter()
            .flat_map(|span| &span.attributes)
            .filter(|attribute| attribute.key == "gen_ai.usage.input_tokens");
        let sum: u64 = attributes
            .map(|attribute| {
                json!(attribute.value)["intValue"]
                    .as_str()
                    .unwrap()
                    .parse::<u64>()
                    .unwrap()
            })
            .sum();
        let tally = load(&[&input]).tally;
        assert_eq!(
            (accepted.len() + dead.len(), dead.len(), sum),
            (
                tally.spans as usize,
                tally.quarantined as usize,
                tally.input_tokens
            ),
            "{input}"
        );
        assert!(
            dead.iter()
                .all(|span| span.attributes.last().unwrap().key == "tracetail.quarantine")
        );
        assert_eq!(
            load(&[folder.path("a"), folder.path("d")])
                .tally
                .input_tokens,
            tally.input_tokens,
            "{input}"
        );
    }
    assert_has(
        &folder.read("a"),
        &["tracetail.original.gen_ai.usage.input_tokens"],
    );
}

#[test]
fn outputs_never_replace_an_input_nor_anything_else_unasked() {
    let folder = Folder::new();
    let text = lines(&turn("c1", 1, 0, "Hello?"));
    folder.write("in.jsonl", &text);
    folder.write("old", "precious");
    std::fs::hard_link(folder.path("in.jsonl"), folder.path("link")).unwrap();
    for (dead, force, reason) in [
        ("link", true, "is an input"),
        ("old", false, "--force"),
        ("./new", true, "the same file"),
        ("absent/dead", false, "cannot write"),
    ] {
        let ran = folder.run(
            &[
                "split",
                "in.jsonl",
                "--accepted",
                "new",
                "--dead-letter",
                dead,
                "--force",
            ][..6 + usize::from(force)],
        );
        assert_eq!(ran.status, 2);
        assert_has(&ran.stderr, &[reason]);
    }
    assert_eq!(
        (folder.names(), folder.read("in.jsonl"), folder.read("old")),
        (
            ["in.jsonl", "link", "old"].map(String::from).into(),
            text,
            "precious".into()
        )
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_and_leaves_nothing() {
    let folder = Folder::new();
    let ran = folder.run(&[
        "split",
        &demo(),
        "--accepted",
        "new",
        "--dead-letter",
        "/dev/full",
    ]);
    assert_eq!((ran.status, folder.names().len()), (2, 0));
    assert_has(&ran.stderr, &["No space left"]);
}

#[test]
fn a_closed_pipe_is_silent_and_a_failed_check_stays_failed() {
    for (command, status) in [("report", 0), ("check", 1)] {
        let folder = Folder::new();
        let mut child = folder.command(&[command, "-"]).spawn().unwrap();
        drop(child.stdout.take());
        std::io::copy(
            &mut std::fs::File::open(demo()).unwrap(),
            &mut child.stdin.take().unwrap(),
        )
        .unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), output.stderr),
            (Some(status), Vec::new())
        );
    }
}

#[test]
fn show_gives_each_question_once_for_every_framework_that_captures_it() {
    let folder = Folder::new();
    for input in recordings().filter(|path| {
        !["autogen", "preempted", "vercel"]
            .iter()
            .any(|other| path.contains(other))
    }) {
        let ids = load(&[&input])
            .oldest_first()
            .into_iter()
            .map(|conversation| conversation.key.to_string())
            .collect::<Vec<_>>();
        let text: String = ids
            .iter()
            .map(|id| folder.run(&["show", id, &input]).stdout)
            .collect();
        let lines = |start: &str| {
            text.lines()
                .filter(|line| line.trim_start().starts_with(start))
                .count()
        };
        assert_eq!(
            [
                lines("Turn "),
                lines("Hi! I'm speaking at a conference"),
                lines("Congratulations on the talk")
            ],
            [7, 1, 1],
            "{input}:\n{text}"
        );
        assert_has(&text, &["search_flights", "\"LIS\""]);
    }
}

#[test]
fn show_makes_the_most_of_odd_content() {
    let show = |name: &str| {
        Folder::new()
            .run(&[
                "show",
                "latest",
                &data(&format!("reported/{name}/spans.jsonl")),
            ])
            .stdout
    };
    assert_has(&show("huge-attribute"), &["[image, 900 kB]"]);
    assert_has(&show("truncated-json"), &["cut short"]);
    assert_lacks(&show("non-ascii"), &["\\u"]);
}

#[test]
fn a_saved_conversation_opens_again_with_the_same_figures() {
    let folder = Folder::new();
    for input in recordings() {
        let original = load(&[&input]);
        let conversation = original.oldest_first()[0];
        for extra in ["--force", "--no-content"] {
            std::fs::remove_file(folder.path("saved")).ok();
            folder.run(&[
                "show",
                &conversation.key.to_string(),
                &input,
                "--out",
                "saved",
                extra,
            ]);
            let figures = |tally: &tracetail::Tally| {
                (
                    tally.spans,
                    tally.turns,
                    tally.tool_calls,
                    tally.llm_calls,
                    tally.input_tokens,
                    tally.nanodollars,
                    tally.quarantined,
                )
            };
            assert_eq!(
                figures(&load(&[folder.path("saved")]).tally),
                figures(&conversation.tally),
                "{input} {extra}"
            );
        }
    }
}

#[test]
fn flags_win_over_the_projects_settings_and_those_over_the_users() {
    let folder = Folder::new();
    folder.write(
        "spans.jsonl",
        lines(&turn("c1", 1, 0, "Hello?").map(|span| {
            span.with("user", "u1")
                .with("team", "t1")
                .with("desk", "d1")
        })),
    );
    let id = |args: &[&str]| {
        folder
            .run(&[&["report", "--json", "spans.jsonl"], args].concat())
            .json()["conversations"][0]["id"]
            .clone()
    };
    folder.write(
        "config/tracetail/tracetail.toml",
        "conversation_key = 'user'\ngrace = 30",
    );
    assert_eq!(id(&[]), "u1");
    folder.write(
        "tracetail.toml",
        "\u{feff}conversation-key = 'team'\r\nprofile = 'Default'\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    assert_eq!([id(&[]), id(&["--conversation-key", "desk"])], ["t1", "d1"]);
    folder.write("tracetail.toml", "profil = 'strict'");
    assert_has(
        &folder.run(&["report", "spans.jsonl"]).stderr,
        &[
            "tracetail.toml",
            "unknown key `profil`; did you mean `profile`?",
        ],
    );
}

#[test]
fn since_leaves_out_whole_traces() {
    let folder = Folder::new();
    folder.write(
        "spans.jsonl",
        lines(&[turn("old", 1, 0, "One?"), turn("new", 2, 0, "Two?")].concat()),
    );
    let totals = folder
        .run(&[
            "report",
            "--json",
            "--since",
            "2023-11-14T22:13:22.6Z",
            "spans.jsonl",
        ])
        .json()["totals"]
        .clone();
    assert_eq!(
        [
            &totals["spans"],
            &totals["conversations"],
            &totals["orphans"]
        ],
        [3, 1, 0]
    );
}

#[test]
fn the_memory_limit_stops_a_load() {
    let folder = Folder::new();
    folder.write(
        "spans.jsonl",
        lines(
            &(1..20_000)
                .flat_map(|at| turn("c1", at, at, "Next?"))
                .collect::<Vec<_>>(),
        ),
    );
    let ran = folder.run(&["report", "spans.jsonl", "--max-memory", "1M"]);
    assert_eq!((ran.status, &*ran.stdout), (2, ""));
    assert_has(&ran.stderr, &["memory limit of 1.0 MB"]);
}
