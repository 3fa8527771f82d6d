//! `export`.

use serde_json::{Value as Json, json};
use tracetail::answer::Disclosure;
use tracetail::render::export::{Export, Format, Table};

use super::{json_lines, run, scored};
use crate::support::agent::Agent;
use crate::support::spans::{Span, lines, turn};
use crate::support::{Folder, assert_has, demo, load};

/// Some columns of each row.
fn cells(spans: &[Span], flags: &str, columns: &[&str]) -> Json {
    let args: Vec<_> = ["export", "--out", "-"]
        .into_iter()
        .chain(flags.split(' '))
        .collect();
    let rows = json_lines(&run(spans, &args).stdout).into_iter();
    rows.map(|row| {
        columns
            .iter()
            .map(|column| row[column].clone())
            .collect::<Json>()
    })
    .collect()
}

fn scored_turn() -> [Span; 3] {
    let [request, call, agent] = turn("c1", 1, 0, "Hello?");
    let agent = scored(agent, 0.25, "fail").with("gen_ai.evaluation.explanation", "It is wrong.");
    [
        request,
        call.with("tenant", "inner"),
        agent.with("tenant", "outer"),
    ]
}

#[test]
fn an_extra_column_takes_the_nearest_value() {
    assert_eq!(
        cells(&scored_turn(), "--column tenant", &["kind", "tenant"]),
        json!([
            ["agent", "outer"],
            ["inference", "outer"],
            ["tool", "inner"]
        ])
    );
}

#[test]
fn a_score_is_a_column_of_numbers() {
    assert_eq!(
        cells(
            &scored_turn(),
            "--table turns --column score.correctness,score.tone",
            &["score.correctness", "score.tone"]
        ),
        json!([[0.25, null]])
    );
}

#[test]
fn the_scores_table_has_explanations_only_with_content() {
    let columns = ["name", "value", "label", "explanation"];
    assert_eq!(
        cells(&scored_turn(), "--table scores", &columns),
        json!([["correctness", 0.25, "fail", null]])
    );
    assert_eq!(
        cells(&scored_turn(), "--table scores --content", &columns)[0][3],
        "It is wrong."
    );
}

#[test]
fn the_error_type_may_come_from_an_exception_event() {
    let [request, call, agent] = turn("c1", 1, 0, "Hello?");
    let exception = json!({"name": "exception", "attributes": {"exception.type": "KeyError"}});
    let call = call
        .with("status", json!({"code": "ERROR"}))
        .with("events", json!([exception]));
    assert_eq!(
        cells(&[request, call, agent], "--table spans", &["error_type"]),
        json!([[null], [null], ["KeyError"]])
    );
}

#[test]
fn content_that_is_gone_fails_the_export() {
    let folder = Folder::new();
    let snapshot = load(&[folder.write("spans.jsonl", lines(&scored_turn()))]);
    folder.write("spans.jsonl", "");
    let export = Export {
        table: Table::Spans,
        format: Format::Csv,
        disclosure: Disclosure::WithContent,
        extra_columns: Vec::new(),
    };
    let error = export
        .write(&mut Vec::new(), &snapshot, &Default::default())
        .unwrap_err();
    assert_has(&error.to_string(), &["cannot export a span"]);
}

#[test]
fn a_column_is_never_there_twice() {
    let ran = run(
        &scored_turn(),
        &["export", "--out", "-", "--column", "model"],
    );
    assert_eq!(ran.status, 2);
    assert_has(&ran.stderr, &["has a column `model` already"]);
}

#[test]
fn a_long_turn_keeps_its_order_and_leaves_out_the_history() {
    let mut agent = Agent::new(1);
    agent.system.clear();
    agent.hear("Count.");
    for step in 0..70 {
        agent.call("count", json!({"step": step}), format!("counted {step}"));
    }
    agent.end_turn();
    let rows = cells(&agent.spans, "--content", &["kind", "output"]);
    let results = rows
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row[0] == "tool");
    let expected: Vec<_> = (0..70)
        .map(|step| json!(["tool", format!("counted {step}")]))
        .collect();
    assert_eq!(results.cloned().collect::<Vec<_>>(), expected);
    assert_eq!(
        cells(&agent.spans, "--content", &["input"])
            .to_string()
            .matches("Count.")
            .count(),
        1
    );
}

#[test]
fn csv_has_the_rows_and_their_content() {
    let args = [
        "export",
        &demo(),
        "--table",
        "calls",
        "--out",
        "-",
        "--format",
        "csv",
        "--content",
    ];
    let text = Folder::new().run(&args).stdout;
    assert_has(
        &text,
        &[
            "conversation,mode,turn,ordinal,",
            "MR448120",
            "answered 503",
        ],
    );
    let rows = csv::Reader::from_reader(text.as_bytes()).into_records();
    assert_eq!(rows.map(Result::unwrap).count(), 37);
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_has_the_rows_of_json_lines() {
    use parquet::file::reader::{FileReader, SerializedFileReader};
    use parquet::record::Field;

    let folder = Folder::new();
    for name in ["turns.jsonl", "turns.parquet"] {
        folder.run(&["export", &demo(), "--table", "turns", "--out", name]);
    }
    let file = std::fs::File::open(folder.path("turns.parquet")).unwrap();
    let reader = SerializedFileReader::new(file).unwrap();
    let rows: Vec<_> = reader
        .get_row_iter(None)
        .unwrap()
        .map(Result::unwrap)
        .collect();
    let expected = json_lines(&folder.read("turns.jsonl"));
    assert!(!rows.is_empty() && rows.len() == expected.len());
    for (row, expected) in rows.iter().zip(expected) {
        for (name, field) in row.get_column_iter() {
            let value = match field {
                Field::Null => Json::Null,
                Field::Bool(flag) => json!(flag),
                Field::Long(count) => json!(count),
                Field::Double(real) => json!(real),
                Field::Str(text) => json!(text),
                _ => continue,
            };
            assert_eq!(value, expected[name], "{name}");
        }
    }
}
