//! Every output gives the same counts, on every recording and scenario.

use std::path::Path;

use serde_json::Value as Json;
use tracetail::answer::Disclosure;
use tracetail::answer::diff::Comparison;
use tracetail::answer::groups::{Groups, Key};
use tracetail::answer::transcript::Subject;
use tracetail::base::units::{count, money, plural, short_count};
use tracetail::render::export::{Export, Format, Table};
use tracetail::render::json;
use tracetail::render::show::{Document, Form};
use tracetail::{Options, Snapshot};

use super::json_lines;
use crate::support::explorer::Explorer;
use crate::support::{data, report};

/// Those that add up, from any part of an input to the whole.
const COUNTS: [&str; 9] = [
    "spans",
    "llm_calls",
    "tool_calls",
    "tool_attempts",
    "failures",
    "input_tokens",
    "output_tokens",
    "cached_tokens",
    "naive_input_tokens",
];

struct Case {
    name: String,
    options: Options,
    snapshot: Snapshot,
    report: Json,
}

impl Case {
    fn of(folder: &Path) -> Self {
        let cases: Json =
            serde_json::from_slice(&std::fs::read(folder.join("expect.json")).unwrap()).unwrap();
        let files = &cases.get(0).unwrap_or(&cases)["files"];
        let files: Vec<String> =
            serde_json::from_value(files.clone()).unwrap_or_else(|_| vec!["spans.jsonl".into()]);
        let mut options = Options::new(files.iter().map(|name| folder.join(name)));
        if folder.join("events.jsonl").exists() {
            options.events.push(folder.join("events.jsonl"));
        }
        let snapshot = tracetail::load(&options, |_| {}).unwrap();
        Self {
            name: folder.display().to_string(),
            report: report(&snapshot),
            options,
            snapshot,
        }
    }

    /// Holds the sum of a figure over some parts to the report's total.
    #[track_caller]
    fn assert_sum<'j>(
        &self,
        output: &str,
        figure: &str,
        parts: impl IntoIterator<Item = &'j Json>,
    ) {
        let sum: u64 = parts
            .into_iter()
            .filter_map(|part| part[figure].as_u64())
            .sum();
        assert_eq!(
            self.report["totals"][figure], sum,
            "{figure} in {output} of {}",
            self.name
        );
    }

    /// The traces that are no turn, which a list of turns or conversations leaves out.
    fn other(&self) -> &Json {
        &self.report["other"]["totals"]
    }

    fn check_report(&self) {
        let conversations = elements(&self.report["conversations"]);
        for figure in COUNTS {
            let totals = conversations.iter().map(|each| &each["totals"]);
            self.assert_sum("conversations", figure, totals.chain([self.other()]));
        }
        let turns = conversations
            .iter()
            .flat_map(|each| elements(&each["turns"]));
        let sets = turns.flat_map(|turn| elements(&turn["sibling_sets"]));
        let calls = sets.flat_map(|set| elements(&set["calls"]));
        assert_eq!(
            self.report["totals"]["tool_calls"],
            calls.count(),
            "{}",
            self.name
        );
    }

    fn check_groups(&self) {
        let keys = [
            Key::Model,
            Key::Tool,
            Key::Error,
            Key::Attribute("gen_ai.agent.name".into()),
        ];
        let groups = Groups::of(&self.snapshot, &keys, &self.options.prices).groups;
        let groups = serde_json::to_value(groups).unwrap();
        for figure in COUNTS.into_iter().chain(["turns", "unrecovered_failures"]) {
            self.assert_sum(
                "groups",
                figure,
                elements(&groups).iter().map(|group| &group["totals"]),
            );
        }
    }

    fn rows(&self, table: Table) -> Vec<Json> {
        let export = Export {
            table,
            format: Format::Jsonl,
            disclosure: Disclosure::WithoutContent,
            extra_columns: Vec::new(),
        };
        let mut bytes = Vec::new();
        export
            .write(&mut bytes, &self.snapshot, &self.options.prices)
            .unwrap();
        json_lines(&String::from_utf8(bytes).unwrap())
    }

    fn check_export(&self) {
        let [spans, calls, turns] =
            [Table::Spans, Table::Calls, Table::Turns].map(|table| self.rows(table));
        for (figure, rows) in [("spans", &spans), ("tool_calls", &calls), ("turns", &turns)] {
            assert_eq!(
                self.report["totals"][figure],
                rows.len(),
                "{figure} of {}",
                self.name
            );
        }
        for figure in ["input_tokens", "output_tokens", "naive_input_tokens"] {
            self.assert_sum("span rows", figure, &spans);
        }
        for figure in COUNTS {
            self.assert_sum("turn rows", figure, turns.iter().chain([self.other()]));
        }
    }

    fn check_diff(&self) {
        let comparison = Comparison {
            prices: self.options.prices.clone(),
            thresholds: Default::default(),
            disclosure: Disclosure::WithContent,
        };
        let mut bytes = Vec::new();
        json::write_diff(&mut bytes, &comparison.of([&self.snapshot; 2].into())).unwrap();
        let diff: Json = serde_json::from_slice(&bytes).unwrap();
        assert_eq!(diff["totals"]["b"], self.report["totals"], "{}", self.name);
        assert_eq!(elements(&diff["causes"]), [] as [Json; 0], "{}", self.name);
        for figure in COUNTS {
            let turns = elements(&diff["conversations"])
                .iter()
                .flat_map(|pair| elements(&pair["turns"]));
            let totals = turns.map(|turn| &turn["b"]["totals"]);
            self.assert_sum("diff", figure, totals.chain([self.other()]));
        }
    }

    fn check_show(&self) {
        let mut turns = Vec::new();
        for conversation in self.snapshot.oldest_first() {
            let document = Document {
                subject: &Subject::of(conversation),
                store: &self.snapshot.store,
                disclosure: Disclosure::WithoutContent,
                problems: &[],
                masker: &Default::default(),
            };
            let mut bytes = Vec::new();
            document.write(&mut bytes, Form::Json).unwrap();
            let shown: Json = serde_json::from_slice(&bytes).unwrap();
            turns.extend_from_slice(elements(&shown["turns"]));
        }
        for figure in COUNTS {
            self.assert_sum("show", figure, turns.iter().map(|turn| &turn["totals"]));
        }
    }

    fn check_screen(&self) {
        let total = |figure: &str| self.report["totals"][figure].as_u64().unwrap();
        let mut explorer = Explorer::new([160, 12], Default::default());
        explorer.show(self.snapshot.clone()).has(&[
            &format!("{} in", short_count(total("input_tokens"))),
            &format!("{} out", short_count(total("output_tokens"))),
            &plural(total("conversations"), "conversation"),
        ]);
        let status = explorer.screen().lines().next().unwrap().to_owned();
        let lasting = total("unrecovered_failures");
        let recovered = total("failures") - lasting;
        for (word, figure) in [("failed", lasting), ("recovered", recovered)] {
            let shown = status.contains(&format!(" {} {word}", count(figure)));
            assert_eq!(shown, figure > 0, "{word} of {}: {status}", self.name);
        }
        let cost = match self.report["totals"]["cost_usd"].as_f64() {
            _ if total("input_tokens") + total("output_tokens") == 0 => String::new(),
            Some(dollars) => money((dollars * 1e9).round() as u128),
            None => "unpriced".into(),
        };
        assert!(status.contains(&cost), "{cost} of {}: {status}", self.name);

        explorer.resize([120, 30]);
        let list = failures_in(&explorer, "Conversations");
        assert_eq!(list, [lasting, recovered], "the list of {}", self.name);
        let by_model = failures_in(explorer.press("5"), "Cost ·");
        assert_eq!(
            by_model,
            [lasting, recovered],
            "the cost view of {}",
            self.name
        );
    }
}

/// The sums of the figures after `✗` and after `↻` in the pane with this title.
fn failures_in(explorer: &Explorer, title: &str) -> [u64; 2] {
    let buffer = explorer.buffer();
    let mut sums = [0, 0];
    if !explorer.screen().contains(title) {
        return sums;
    }
    let [left, top] = explorer.find(title);
    for y in top + 1..buffer.area.height {
        if buffer[(left - 2, y)].symbol() == "╰" {
            break;
        }
        let cells = (left..buffer.area.width).map(|x| buffer[(x, y)].symbol());
        let row: String = cells.take_while(|symbol| *symbol != "│").collect();
        for word in row.split(' ') {
            for (sign, sum) in ['✗', '↻'].into_iter().zip(&mut sums) {
                let figure = word
                    .strip_prefix(sign)
                    .and_then(|digits| digits.parse().ok());
                *sum += figure.unwrap_or(0);
            }
        }
    }
    sums
}

fn elements(list: &Json) -> &[Json] {
    list.as_array().unwrap()
}

fn check_all_in(group: &str) {
    let mut checked = 0;
    for entry in walkdir::WalkDir::new(data(group)) {
        let path = entry.unwrap().into_path();
        if !path.ends_with("expect.json") {
            continue;
        }
        let case = Case::of(path.parent().unwrap());
        case.check_report();
        case.check_groups();
        case.check_export();
        case.check_diff();
        case.check_show();
        case.check_screen();
        checked += 1;
    }
    assert!(checked > 0);
}

#[test]
fn on_scenarios() {
    check_all_in("scenarios");
}

#[test]
fn on_recordings() {
    check_all_in("corpus");
}

#[test]
fn on_coding_agents() {
    check_all_in("coding-agents");
}

#[test]
fn on_shapes_that_other_viewers_got_wrong() {
    check_all_in("reported");
}
