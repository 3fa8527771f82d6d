//! One test for each case of each `expect.json` under `tests/data`, run against the binary.
//! `tests/data/README.md` has their form.

mod compare;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use libtest_mimic::{Arguments, Failed, Trial};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    files: Option<Vec<String>>,
    args: Vec<String>,
    totals: BTreeMap<String, Json>,
    between: BTreeMap<String, [f64; 2]>,
    bill: BTreeMap<String, f64>,
    modes: BTreeMap<String, String>,
    has: Vec<String>,
    lacks: Vec<String>,
    only: Option<Vec<String>>,
    ordinals: Option<Json>,
    complete: Option<Json>,
    sets: Option<Vec<Set>>,
    check: Option<i32>,
    show_contains: Vec<String>,
    show_lacks: Vec<String>,
    show_once: Vec<String>,
    show_order: Vec<String>,
    // For the reader.
    #[serde(rename = "about")]
    _about: IgnoredAny,
    #[serde(rename = "why")]
    _why: IgnoredAny,
    #[serde(rename = "source")]
    _source: IgnoredAny,
    #[serde(rename = "dialect")]
    _dialect: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Set {
    ordered: Option<bool>,
    tools: Option<Json>,
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read_json(path: &Path) -> Json {
    let parsed = serde_json::from_slice(&std::fs::read(path).unwrap());
    parsed.unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn main() -> std::process::ExitCode {
    let (data, mut trials) = (repository("tests/data"), Vec::new());
    for entry in walkdir::WalkDir::new(&data).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if !path.ends_with("expect.json") {
            continue;
        }
        let folder = path.parent().unwrap();
        let cases = match read_json(&path) {
            Json::Array(cases) => cases,
            only => vec![only],
        };
        for (number, case) in (1..).zip(cases) {
            let name = format!(
                "case:{}#{number}",
                folder.strip_prefix(&data).unwrap().display()
            );
            let folder = folder.to_owned();
            trials.push(Trial::test(name, move || {
                verify(&folder, &serde_json::from_value(case)?)
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn verify(folder: &Path, case: &Case) -> Result<(), Failed> {
    static SCHEMA: LazyLock<jsonschema::Validator> = LazyLock::new(|| {
        jsonschema::validator_for(&read_json(&repository("docs/report.schema.json"))).unwrap()
    });
    let home = tempfile::tempdir()?;
    let run = |words: &[&str]| -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tracetail"));
        command
            .current_dir(folder)
            .env("HOME", home.path())
            .env("XDG_CONFIG_HOME", home.path());
        let files = case
            .files
            .clone()
            .unwrap_or_else(|| vec!["spans.jsonl".into()]);
        command
            .args(words)
            .args(&case.args)
            .args(files)
            .output()
            .unwrap()
    };
    let output = run(&["report", "--json"]);
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    let report: Json = serde_json::from_slice(&output.stdout)?;
    let mut faults: Vec<_> = SCHEMA
        .iter_errors(&report)
        .map(|error| error.to_string())
        .collect();
    faults.extend(compare::totals(&report["totals"], case));
    faults.extend(compare::findings(&report, case));
    faults.extend(compare::structure(&report, case));
    if [
        &case.show_contains,
        &case.show_lacks,
        &case.show_once,
        &case.show_order,
    ]
    .iter()
    .any(|texts| !texts.is_empty())
    {
        let conversations = report["conversations"].as_array().into_iter().flatten();
        let ids = conversations.filter_map(|conversation| conversation["id"].as_str());
        let shown: Vec<u8> = ids.flat_map(|id| run(&["show", id]).stdout).collect();
        faults.extend(compare::transcript(&String::from_utf8(shown)?, case));
    }
    if let Some(wanted) = case.check {
        let status = run(&["check"]).status;
        if status.code() != Some(wanted) {
            faults.push(format!("check ends with {status}, not {wanted}"));
        }
    }
    match faults.is_empty() {
        true => Ok(()),
        false => Err(format!("{:?} {:?}\n{}", case.files, case.args, faults.join("\n")).into()),
    }
}
