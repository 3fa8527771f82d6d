//! The query language.

use serde_json::json;
use tracetail::Snapshot;
use tracetail::answer::Filter;

use super::{run, scored};
use crate::support::agent::fleet;
use crate::support::spans::{Span, lines, turn};
use crate::support::{Folder, assert_has, demo, load};

/// It keeps its file, from which searches read.
struct Input(Snapshot, Folder);

impl Input {
    fn of(text: String) -> Self {
        let folder = Folder::new();
        Self(load(&[folder.write("spans.jsonl", text)]), folder)
    }

    fn find(&self, query: &str) -> String {
        find(&self.0, query)
    }
}

/// The ids of the conversations that match.
fn find(snapshot: &Snapshot, query: &str) -> String {
    let (chosen, _) = Filter::parse(query).unwrap().apply(snapshot);
    let ids: Vec<_> = chosen
        .oldest_first()
        .iter()
        .map(|each| each.key.to_string())
        .collect();
    ids.join(" ")
}

/// Three users ask one question each, a second apart.
fn users() -> Input {
    let mut spans = Vec::new();
    for (trace, id, user, question) in [
        (1, "a", "42", "Tea OR coffee?"),
        (2, "b", "142", "Call f(x)"),
        (3, "c", "420", "Tea"),
    ] {
        let [request, call, agent] = turn(id, trace, 0, question);
        let agent = agent
            .with("user.id", user)
            .with("project", format!("/code/{id}-shop"));
        let call = call.with(
            "gen_ai.tool.name",
            format!("lookup{}", "_all".repeat(trace as usize / 3)),
        );
        spans.extend([
            request,
            call,
            scored(
                agent,
                1.0 / trace as f64,
                ["pass", "fail"][trace as usize / 3],
            ),
        ]);
    }
    Input::of(lines(&spans))
}

#[test]
fn a_colon_matches_a_part_and_an_equals_sign_the_whole() {
    let users = users();
    assert_eq!(users.find("user.id:42"), "a b c");
    assert_eq!(users.find("user.id=42"), "a");
    assert_eq!(users.find("user!=42"), "b c");
    assert_eq!(users.find("tool:lookup"), "a b c");
    assert_eq!(users.find("tool=LOOKUP"), "a b");
    assert_eq!(users.find("project:b-shop"), "b");
}

#[test]
fn or_binds_least_and_parentheses_group() {
    let users = users();
    assert_eq!(users.find("tea id=a OR id=b"), "a b");
    assert_eq!(users.find("tea (id=a OR id=b)"), "a");
    assert_eq!(users.find("-(id=a OR id=b)"), "c");
    assert_eq!(users.find("NOT tea OR (tea AND coffee)"), "a b");
}

#[test]
fn operators_are_text_in_quotes_and_inside_a_word() {
    let users = users();
    assert_eq!(users.find("\"tea OR\""), "a");
    assert_eq!(users.find("(f(x))"), "b");
}

#[test]
fn since_and_until_take_times() {
    let users = users();
    assert_eq!(users.find("until:2023-11-14T22:13:22.5Z"), "a b");
    assert_eq!(users.find("since:2023-11-14T22:13:22.5Z"), "b c");
    assert_eq!(users.find("until:2023-11-01"), "");
    assert_eq!(users.find("until:1h"), "a b c");
}

#[test]
fn scores_match_by_value_or_label() {
    let users = users();
    assert_eq!(users.find("score<0.6"), "b c");
    assert_eq!(users.find("score.correctness=fail"), "c");
    assert_eq!(users.find("score.tone=fail"), "");
}

#[test]
fn a_log_records_attributes_are_its_spans() {
    let log = json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [{
        "traceId": format!("{:032x}", 2), "spanId": format!("{:016x}", 1), "eventName": "feedback",
        "attributes": [{"key": "feedback.stars", "value": {"intValue": "2"}}],
    }]}]}]});
    let spans = lines(&[turn("a", 1, 0, "One?"), turn("b", 2, 0, "Two?")].concat());
    let input = Input::of(format!("{spans}{log}\n"));
    assert_eq!(input.find("feedback.stars=2"), "b");
    assert_eq!(input.find("feedback.stars>2"), "");
}

#[test]
fn problem_matches_the_conversations_that_triage_names() {
    let spans = fleet(3, |agent, number| {
        agent.hear("Where is it?");
        for _ in 0..if number == 2 { 6 } else { 1 } {
            agent.call("track", json!({"id": 7}), "pending");
        }
        agent.say("Soon.").end_turn();
    });
    let input = Input::of(lines(&spans));
    assert_eq!(input.find("problem:loop"), "c2");
    assert_eq!(input.find("-problem:loop"), "c1 c3");
    assert_eq!(input.find("problem:slow-tool"), "");
}

#[test]
fn failed_and_duration_are_about_the_tool_beside_them() {
    let demo = load(&[demo()]);
    for (query, expected) in [
        ("tool:trace_bag failed", "support-77"),
        ("tool:open_ticket failed", ""),
        ("(tool:open_ticket OR tool:trace_bag) failed", "support-77"),
        ("tool:rebook duration>3s", "support-76"),
        ("tool:get_booking duration>3s", ""),
    ] {
        assert_eq!(find(&demo, query), expected, "{query}");
    }
}

#[test]
fn fields_text_and_negation_combine() {
    let demo = load(&[demo()]);
    for (query, expected) in [
        ("mode:authoritative tokens>10k", "billing-19"),
        ("rule:orphan", "trip-4812"),
        ("-trip -billing !\"landed in oslo\"", "support-76"),
        ("error.type:ServiceUnavailable", "support-77"),
        ("error:unavailable", "support-77"),
    ] {
        assert_eq!(find(&demo, query), expected, "{query}");
    }
}

#[test]
fn text_is_found_under_layers_of_escapes_and_never_in_keys() {
    let escaped = r"\\u041f\\u0440\\u0438\\u0432\\u0435\\u0442 \\ud83d\\ude00 a\\\\b";
    let input = Input::of(lines(&turn("c1", 1, 0, "WORDS")).replace("WORDS", escaped));
    assert_eq!(
        ["привет", "😀", r"a\b", "parts"].map(|query| input.find(query)),
        ["c1", "c1", "c1", ""]
    );
}

#[test]
fn a_call_matches_only_if_the_whole_query_holds_at_it() {
    let mut spans = turn("c1", 1, 0, "Hello?").to_vec();
    let second = Span::new(1, 4, 1, "execute_tool", [1810, 1820]).call("lookup", "second");
    spans.push(second.with("gen_ai.tool.call.arguments", r#"{"city":"Oslo"}"#));
    let Input(snapshot, _folder) = Input::of(lines(&spans));
    let filter = Filter::parse("tool=lookup oslo").unwrap();
    let calls = filter
        .matching_calls(snapshot.oldest_first()[0], &snapshot.store)
        .unwrap();
    let ids: Vec<_> = calls
        .iter()
        .flatten()
        .map(|call| call.id.as_deref())
        .collect();
    assert_eq!(ids, [Some("second")]);
}

#[test]
fn an_attribute_may_be_spelt_nearly_as_a_field() {
    let spans = turn("c1", 1, 0, "Hello?").map(|span| span.with("host", "web").with("pid", 7));
    assert_eq!(Input::of(lines(&spans)).find("host=web pid=7"), "c1");
}

#[test]
fn a_search_counts_the_records_that_are_gone() {
    let Input(snapshot, folder) = users();
    folder.write("spans.jsonl", "");
    for query in ["coffee", "user.id=42"] {
        let (chosen, unread) = Filter::parse(query).unwrap().apply(&snapshot);
        assert_eq!((chosen.tally.spans, unread), (0, 9), "{query}");
    }
}

#[test]
fn a_mistake_is_named() {
    for (query, cause) in [
        ("tol:x", "did you mean `tool`"),
        ("(a OR b", "the parenthesis is not closed"),
        ("a OR", "a term is missing at the end"),
        ("problem:bugs", "tool-failure"),
        ("until:soon", "nor a time"),
        (&"(".repeat(1000), "nests more than"),
    ] {
        assert_has(&Filter::parse(query).unwrap_err(), &[cause]);
    }
    let ran = run(&[], &["report", "--where", "a OR"]);
    assert_eq!(ran.status, 2);
    assert_has(&ran.stderr, &["--where: a term is missing"]);
}
