//! Which layout a record has, what may stand around it, and what only looks like a span.

use serde_json::{Value as Json, json};

use crate::support::spans::{lines, turn};
use crate::support::{Folder, assert_has, load, report};

fn text_of(records: &[Json]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// The rows that `export --content` gives for some records.
fn rows(records: &[Json]) -> Vec<Json> {
    let ran = Folder::new().pipe(
        &["export", "-", "--content", "--out", "-"],
        text_of(records).as_bytes(),
    );
    // These records are too bare to give a whole bill, and that is all that may be said of them.
    let is_about_the_bill = |line: &str| line.contains("are a lower bound");
    assert!(ran.stderr.lines().all(is_about_the_bill), "{}", ran.stderr);
    ran.stdout
        .lines()
        .map(|row| serde_json::from_str(row).unwrap())
        .collect()
}

#[test]
fn a_vague_key_never_overrides_an_exact_one() {
    let exact = json!({"trace_id": "t", "span_id": "s", "name": "chat", "start_time": 1799000000,
        "end_time": 1799000002, "status": "OK"});
    let vague = json!({"time": 1, "timestamp": 2, "end": 3, "status_code": 2, "id": "other", "parent": null,
        "severity_text": "INFO", "level": "info", "message": "done"});
    let joined = |first: &Json, second: &Json| -> Json {
        let members = [first, second].map(|object| object.as_object().unwrap().clone());
        members.into_iter().flatten().collect()
    };
    let expected = rows(std::slice::from_ref(&exact));
    assert_eq!(rows(&[joined(&exact, &vague)]), expected);
    assert_eq!(rows(&[joined(&vague, &exact)]), expected);
}

#[test]
fn a_programs_log_line_that_names_a_span_is_no_span() {
    let span = json!({"trace_id": "t", "span_id": "s", "name": "work", "start_time": 1799000000});
    let logged = json!({"trace_id": "t", "span_id": "other", "level": "info", "msg": "served", "time": 1799000001});
    assert_eq!(rows(&[span, logged]).len(), 1);
}

#[test]
fn a_wrapper_changes_nothing_at_any_size() {
    let folder = Folder::new();
    for padding in [1, 1 << 20] {
        let spans =
            turn("c1", 1, 0, "Hello?").map(|span| span.with("padding", "x".repeat(padding)));
        let expected = load(&[folder.write("lines", lines(&spans))]).tally;
        let spans = spans.map(|span| span.0);
        for wrapped in [
            json!({"trace": {"spans": spans}, "metrics": {}}),
            json!({"info": {"state": "OK"}, "data": {"spans": spans}}),
            json!({"result": {"data": spans}}),
            json!([{"data": {"trace": {"spans": spans}}}]),
        ] {
            let snapshot = load(&[folder.write("wrapped", wrapped.to_string())]);
            assert_eq!((&snapshot.tally, snapshot.input.skipped), (&expected, 0));
        }
    }
}

#[test]
fn our_own_results_in_a_folder_are_never_spans() {
    let folder = Folder::new();
    let quoted_span = lines(&turn("quoted", 2, 0, "Hello?"));
    folder.write("traces/run.jsonl", lines(&turn("c1", 1, 0, &quoted_span)));
    let totals = || report(&load(&[folder.path("traces")]))["totals"].clone();
    let before = totals();
    for table in ["spans", "calls", "turns"] {
        for format in ["csv", "jsonl", "parquet"] {
            let out = format!("traces/{table}.{format}");
            let args = [
                "export",
                "traces/run.jsonl",
                "--content",
                "--table",
                table,
                "--out",
                &out,
            ];
            assert_eq!(folder.run(&args).status, 0);
        }
    }
    assert_eq!(totals(), before);
    assert_eq!(folder.run(&["check", "traces"]).status, 0);
}

#[test]
fn a_large_report_or_array_of_rows_in_a_folder_fails_no_check() {
    let folder = Folder::new();
    folder.write("traces/run.jsonl", lines(&turn("c1", 1, 0, "Hello?")));
    let row = json!({"conversation": "c1", "mode": "advisory", "turn": 1, "ordinal": null, "trace_id": "t",
        "span_id": "s", "name": "chat", "input": "x".repeat(100_000)});
    let rows = vec![row; 30];
    folder.write("traces/rows.json", json!(rows).to_string());
    folder.write(
        "traces/report.json",
        json!({"schema": 1, "findings": rows}).to_string(),
    );
    let input = load(&[folder.path("traces")]).input;
    assert_eq!(
        (
            input.skipped,
            input.passed_over.len(),
            input.unreadable.len()
        ),
        (0, 2, 0)
    );
}

#[test]
fn an_export_that_is_named_as_input_is_called_that() {
    let folder = Folder::new();
    folder.write("spans", lines(&turn("c1", 1, 0, "Hello?")));
    for name in ["rows.jsonl", "rows.csv"] {
        folder.run(&["export", "spans", "--out", name]);
        let ran = folder.run(&["report", name]);
        assert_eq!(ran.status, 2);
        assert_has(&ran.stderr, &["that tracetail wrote"]);
    }
}

fn langsmith_halves() -> [Json; 2] {
    let usage = json!({"input_tokens": 401, "output_tokens": 105, "input_token_details": {"cache_read": 300}});
    let message = json!({"kwargs": {"type": "ai", "content": "ANSWER", "usage_metadata": usage}});
    [
        json!({"id": "r1", "trace_id": "r1", "dotted_order": "1", "name": "ChatOpenAI", "run_type": "llm",
            "start_time": "2027-01-04T09:30:00", "inputs": {"messages": [{"role": "user", "content": "QUESTION"}]},
            "extra": {"metadata": {"ls_model_name": "gpt-4o", "thread_id": "c1"}}}),
        json!({"id": "r1", "trace_id": "r1", "dotted_order": "1", "end_time": "2027-01-04T09:30:02", "error": null,
            "outputs": {"generations": [[{"message": message}]]}}),
    ]
}

#[test]
fn a_langsmith_run_is_one_span_in_whatever_halves_it_comes() {
    let [post, patch] = langsmith_halves();
    for records in [
        vec![post.clone(), patch.clone()],
        vec![patch.clone(), post.clone()],
        vec![json!({"post": [post]}), json!({"patch": [patch]})],
        vec![json!([post, patch])],
    ] {
        let [row] = &rows(&records)[..] else {
            panic!("not one span")
        };
        let keys = [
            "conversation",
            "model",
            "input_tokens",
            "cached_tokens",
            "duration_ms",
            "input",
        ];
        assert_eq!(
            json!(keys.map(|key| &row[key])),
            json!(["c1", "gpt-4o", 401, 300, 2000.0, "QUESTION"])
        );
    }
}

#[test]
fn langsmith_halves_are_joined_after_a_whole_run_and_in_a_printed_array() {
    let [post, patch] = langsmith_halves();
    let whole =
        json!({"id": "r0", "trace_id": "r0", "run_type": "chain", "start_time": 1, "end_time": 2});
    let text = format!("{:#}", json!([whole, post, patch]));
    let snapshot = load(&[Folder::new().write("runs", text)]);
    assert_eq!(
        (snapshot.tally.spans, snapshot.tally.input_tokens),
        (2, 401)
    );
}

#[test]
fn a_langfuse_observation_needs_neither_nulls_nor_usage_details() {
    let observation = |id: &str, more: Json| {
        let mut own = json!({"id": id, "traceId": "t", "projectId": "p", "startTime": "2027-01-04T09:30:00Z"});
        own.as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        own
    };
    let agent = observation(
        "a",
        json!({"type": "AGENT", "name": "planner", "sessionId": "c1"}),
    );
    let request = json!({"type": "GENERATION", "parentObservationId": "a", "usageDetails": {}, "usage": {"input": 9}});
    let row = &rows(&[json!({"data": [agent, observation("g", request)]})])[1];
    assert_eq!(
        json!([row["conversation"], row["agent"], row["input_tokens"]]),
        json!(["c1", "planner", 9])
    );
}

#[test]
fn langsmith_runs_may_hold_their_children() {
    let run = |id: &str, parent: Json, kind: &str, children: Json| {
        json!({"id": id, "trace_id": "r1", "parent_run_id": parent, "name": id, "run_type": kind, "prompt_tokens": 7,
            "start_time": "2027-01-04T09:30:00", "end_time": "2027-01-04T09:30:01", "child_runs": children})
    };
    let request = run("r2", json!("r1"), "llm", Json::Null);
    let rows = rows(&[run("r1", Json::Null, "chain", json!([request]))]);
    let tokens: Vec<_> = rows.iter().map(|row| &row["input_tokens"]).collect();
    assert_eq!(tokens, [0, 7]);
}

#[test]
fn an_mlflow_trace_gives_its_session_to_its_spans() {
    let span = json!({"trace_id": "AG7uB+7USEWSZhsb26MqdQ==", "span_id": "7FoVEj71/tQ=", "parent_span_id": null,
        "name": "Completions", "start_time_unix_nano": 1799000000000000000u64,
        "attributes": {"mlflow.spanType": "\"CHAT_MODEL\"", "mlflow.chat.tokenUsage": "{\"input_tokens\": 12}"}});
    let info = json!({"trace_metadata": {"mlflow.trace.session": "c1"}});
    let row = &rows(&[json!({"info": info, "data": {"spans": [span]}})])[0];
    assert_eq!(
        json!([row["conversation"], row["input_tokens"]]),
        json!(["c1", 12])
    );
}

#[test]
fn a_braintrust_row_gives_its_metrics() {
    let row = &rows(&[
        json!({"id": "x", "span_id": "s2", "root_span_id": "s1", "span_parents": ["s1"],
        "span_attributes": {"name": "answer", "type": "llm"}, "metadata": {"model": "gpt-4o"},
        "metrics": {"start": 1799000000.5, "end": 1799000001.0, "prompt_tokens": 50, "prompt_cached_tokens": 20}}),
    ])[0];
    let keys = [
        "parent_span_id",
        "model",
        "input_tokens",
        "cached_tokens",
        "duration_ms",
    ];
    assert_eq!(
        json!(keys.map(|key| &row[key])),
        json!(["s1", "gpt-4o", 50, 20, 500.0])
    );
}
