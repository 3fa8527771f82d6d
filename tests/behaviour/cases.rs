//! Every `expect.json` under `tests/data`, held against the binary. `tests/data/README.md` has their form.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value as Json, json};

use crate::support::{Folder, data, repository};

fn words(value: &Json) -> Vec<&str> {
    value
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Json::as_str)
        .collect()
}

fn column(list: &Json, key: &str) -> Json {
    list.as_array()
        .into_iter()
        .flatten()
        .map(|item| item[key].clone())
        .collect()
}

fn differences(report: &Json, expected: &Json) -> Vec<String> {
    let mut pairs: Vec<(String, Json, Json)> = Vec::new();
    for (name, figure) in expected["totals"].as_object().into_iter().flatten() {
        pairs.push((name.clone(), report["totals"][name].clone(), figure.clone()));
    }
    for (id, mode) in expected["modes"].as_object().into_iter().flatten() {
        let found = report["conversations"]
            .as_array()
            .unwrap()
            .iter()
            .find(|conversation| conversation["id"] == *id);
        pairs.push((
            id.clone(),
            found.map(|found| found["mode"].clone()).into(),
            mode.clone(),
        ));
    }
    let (codes, turns) = (
        column(&report["findings"], "rule"),
        &report["conversations"][0]["turns"],
    );
    let codes: BTreeSet<_> = words(&codes).into_iter().collect();
    let unlisted = codes
        .iter()
        .copied()
        .filter(|code| expected["only"].is_array() && !words(&expected["only"]).contains(code));
    let wanted = words(&expected["has"])
        .into_iter()
        .map(|code| (code, true))
        .chain(
            words(&expected["lacks"])
                .into_iter()
                .chain(unlisted)
                .map(|code| (code, false)),
        );
    pairs.extend(
        wanted
            .map(|(code, is_wanted)| (code.into(), codes.contains(code).into(), is_wanted.into())),
    );
    for (name, key) in [("ordinals", "ordinal"), ("complete", "complete")] {
        pairs.extend(
            expected
                .get(name)
                .map(|wanted| (name.into(), column(turns, key), wanted.clone())),
        );
    }
    if let Some(wanted) = expected["sets"].as_array() {
        let sets = turns[0]["sibling_sets"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        pairs.push(("sets".into(), sets.len().into(), wanted.len().into()));
        for (set, wanted) in sets.iter().zip(wanted) {
            let found = json!({"ordered": set["ordered"], "tools": column(&set["calls"], "tool")});
            pairs.extend(
                wanted
                    .as_object()
                    .unwrap()
                    .iter()
                    .map(|(key, wanted)| (key.clone(), found[key].clone(), wanted.clone())),
            );
        }
    }
    pairs
        .into_iter()
        .filter(|(_, found, wanted)| found != wanted)
        .map(|(name, found, wanted)| format!("{name} is {found}, not {wanted}"))
        .collect()
}

fn verify(group: &str) {
    let schema =
        serde_json::from_slice(&std::fs::read(repository("docs/report.schema.json")).unwrap())
            .unwrap();
    let (schema, home, mut faults, mut count) = (
        jsonschema::validator_for(&schema).unwrap(),
        Folder::new(),
        Vec::new(),
        0,
    );
    for file in walkdir::WalkDir::new(data(group))
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_name() == "expect.json")
    {
        let (folder, cases): (&Path, Json) = (
            file.path().parent().unwrap(),
            serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap(),
        );
        for case in cases.as_array().cloned().unwrap_or(vec![cases]) {
            let files = if case["files"].is_array() {
                words(&case["files"])
            } else {
                vec!["spans.jsonl"]
            };
            let args = [vec!["report", "--json"], words(&case["args"]), files].concat();
            let output = home.command(&args).current_dir(folder).output().unwrap();
            let report = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| {
                panic!("{folder:?}: {}", String::from_utf8_lossy(&output.stderr))
            });
            let found = differences(&report, &case)
                .into_iter()
                .chain(schema.iter_errors(&report).map(|error| error.to_string()));
            faults.extend(found.map(|fault| format!("{} {args:?}: {fault}", folder.display())));
            count += 1;
        }
    }
    assert!(count > 0 && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn each_rule() {
    verify("scenarios");
}

#[test]
fn recordings_of_real_frameworks() {
    verify("corpus");
}

#[test]
fn shapes_that_other_viewers_got_wrong() {
    verify("reported");
}

#[test]
fn each_format() {
    verify("formats");
}

#[test]
fn no_healthy_recording_has_an_error_or_an_orphan() {
    for folder in std::fs::read_dir(data("corpus"))
        .unwrap()
        .flatten()
        .filter(|entry| !entry.file_name().to_string_lossy().contains("preempted"))
    {
        let tally = crate::support::load(&[folder.path().join("spans.jsonl")]).tally;
        assert_eq!(
            (tally.of_severity(tracetail::Severity::Error), tally.orphans),
            (0, 0),
            "{folder:?}"
        );
    }
}
