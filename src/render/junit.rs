//! `check` as JUnit XML: a test case for the input, one for each rule and emitter, and one for each expectation.

use std::io::Write;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::check;
use super::text::{Page, input};
use crate::answer::gate::{AlikeFindings, Check, Verdict};
use crate::base::text::safe_block;
use crate::rules::RuleId;

const NAME: &str = "tracetail";
const WIDTH: usize = 120;
/// So many skipped records, or conversations, are listed in one case.
const LISTED: usize = 100;

pub fn write(out: &mut impl Write, check: &Check) -> anyhow::Result<()> {
    let mut suite = TestSuite::new(NAME);
    suite.add_test_case(case_of_input(check));
    for rule in RuleId::all() {
        let groups: Vec<_> = check
            .findings
            .iter()
            .filter(|group| group.key.rule == rule)
            .collect();
        if groups.is_empty() {
            suite.add_test_case(case(rule.code, None, &Page::new(WIDTH)));
        }
        suite.add_test_cases(groups.into_iter().map(case_of_findings));
    }
    suite.add_test_cases(check.verdicts.iter().map(case_of_verdict));
    let mut report = Report::new(NAME);
    report.add_test_suite(suite);
    Ok(out.write_all(report.to_string()?.as_bytes())?)
}

fn case_of_input(check: &Check) -> TestCase {
    let mut page = Page::new(WIDTH);
    input::faults(&mut page, &check.input, LISTED);
    let faults = check.faults.join("; ");
    case("input", (!faults.is_empty()).then_some(&faults), &page)
}

fn case_of_findings(group: &AlikeFindings) -> TestCase {
    let mut page = Page::new(WIDTH);
    check::findings(&mut page, group);
    check::advice(&mut page, group);
    let name = match group.key.emitter() {
        Some(emitter) => format!("{} ({emitter})", group.key.rule.code),
        None => group.key.rule.code.into(),
    };
    case(&name, group.fails.then_some(&group.example.message), &page)
}

fn case_of_verdict(verdict: &Verdict) -> TestCase {
    let mut page = Page::new(WIDTH);
    check::verdict(&mut page, verdict, LISTED);
    case(
        &verdict.name,
        (!verdict.passed).then_some(&verdict.summary),
        &page,
    )
}

/// The page is the text of the failure, or else the case's output.
fn case(name: &str, failure: Option<&str>, page: &Page) -> TestCase {
    let text = allowed_in_xml(&page.to_text());
    let mut case = TestCase::new(allowed_in_xml(name), TestCaseStatus::success());
    case.set_classname(NAME);
    if let Some(message) = failure {
        case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        case.status
            .set_message(allowed_in_xml(message))
            .set_description(text);
    } else if !text.is_empty() {
        case.set_system_out(text);
    }
    case
}

/// XML has no way at all to write control characters or these two.
fn allowed_in_xml(text: &str) -> String {
    safe_block(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
