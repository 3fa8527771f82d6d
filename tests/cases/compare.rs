//! Each function lists how an output differs from what a case expects.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use tracetail::rules::RuleId;

use super::Case;

/// Expected costs are rounded.
const COST_TOLERANCE: f64 = 0.002;
/// Many small scenarios have tool calls and no model span, which is not their subject.
const INCIDENTAL: &str = "request-missing";

fn column(list: &Json, key: &str) -> Json {
    list.as_array()
        .into_iter()
        .flatten()
        .map(|item| item[key].clone())
        .collect()
}

pub fn totals(totals: &Json, case: &Case) -> Vec<String> {
    let mut faults = Vec::new();
    let number = |field: &str| totals[field].as_f64().unwrap_or(0.0);
    for (field, wanted) in &case.totals {
        let is_near = |wanted: f64| (number(field) - wanted).abs() <= COST_TOLERANCE * wanted;
        if totals.get(field) != Some(wanted)
            && !(field == "cost_usd" && wanted.as_f64().is_some_and(is_near))
        {
            faults.push(format!("{field} is {}, not {wanted}", totals[field]));
        }
    }
    for (field, [least, most]) in &case.between {
        if totals.get(field).is_none() || !(*least..=*most).contains(&number(field)) {
            faults.push(format!(
                "{field} is {}, not {least} to {most}",
                totals[field]
            ));
        }
    }
    for (field, billed) in &case.bill {
        let is_marked_less = number(field) < *billed && totals["is_lower_bound"] == true;
        if totals.get(field).is_none() || number(field) != *billed && !is_marked_less {
            faults.push(format!(
                "{field} is {} of {billed} billed, and not marked",
                totals[field]
            ));
        }
    }
    faults
}

pub fn findings(report: &Json, case: &Case) -> Vec<String> {
    let found = report["findings"].as_array().into_iter().flatten();
    let found: BTreeSet<_> = found
        .filter_map(|finding| finding["rule"].as_str())
        .collect();
    // A misspelt code would always be lacking.
    let named = case
        .has
        .iter()
        .chain(&case.lacks)
        .chain(case.only.iter().flatten());
    let mut faults: Vec<_> = named.filter_map(|code| RuleId::parse(code).err()).collect();
    for code in case
        .has
        .iter()
        .filter(|code| !found.contains(code.as_str()))
    {
        faults.push(format!("no {code} finding"));
    }
    for code in found {
        let is_in = |codes: &Vec<String>| codes.iter().any(|listed| listed == code);
        if is_in(&case.lacks) || code != INCIDENTAL && !case.only.as_ref().is_none_or(is_in) {
            faults.push(format!("unexpected {code} finding"));
        }
    }
    faults
}

pub fn structure(report: &Json, case: &Case) -> Vec<String> {
    let mut faults = Vec::new();
    let mut compare = |name: &str, found: Json, wanted: Option<Json>| {
        if let Some(wanted) = wanted.filter(|wanted| *wanted != found) {
            faults.push(format!("{name} is {found}, not {wanted}"));
        }
    };
    for (id, mode) in &case.modes {
        let mut conversations = report["conversations"].as_array().into_iter().flatten();
        let found = conversations.find(|conversation| conversation["id"] == *id);
        compare(
            id,
            found.map(|found| found["mode"].clone()).into(),
            Some(mode.as_str().into()),
        );
    }
    let turns = &report["conversations"][0]["turns"];
    compare("ordinals", column(turns, "ordinal"), case.ordinals.clone());
    compare("complete", column(turns, "complete"), case.complete.clone());
    let sets = turns[0]["sibling_sets"]
        .as_array()
        .map_or(&[][..], Vec::as_slice);
    compare(
        "the number of sets",
        sets.len().into(),
        case.sets.as_ref().map(|sets| sets.len().into()),
    );
    for (set, wanted) in sets.iter().zip(case.sets.iter().flatten()) {
        compare(
            "ordered",
            set["ordered"].clone(),
            wanted.ordered.map(Json::from),
        );
        compare("tools", column(&set["calls"], "tool"), wanted.tools.clone());
    }
    faults
}

pub fn transcript(shown: &str, case: &Case) -> Vec<String> {
    let text = shown
        .replace('│', " ")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    let times = |words: &String| text.matches(words.as_str()).count();
    let mut faults = Vec::new();
    let wanted = case.show_contains.iter().chain(&case.show_order);
    faults.extend(
        wanted
            .filter(|words| times(words) == 0)
            .map(|words| format!("show lacks {words:?}")),
    );
    faults.extend(
        case.show_lacks
            .iter()
            .filter(|words| times(words) > 0)
            .map(|words| format!("show has {words:?}")),
    );
    faults.extend(
        case.show_once
            .iter()
            .filter(|words| times(words) > 1)
            .map(|words| format!("show repeats {words:?}")),
    );
    if !case
        .show_order
        .iter()
        .map(|words| text.find(words))
        .is_sorted()
    {
        faults.push(format!("show's order is not {:?}", case.show_order));
    }
    faults
}
