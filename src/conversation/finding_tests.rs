//! What each finding says, and the findings that only a whole conversation shows.

use std::sync::Arc;

use super::{Change, Conversation, ConversationKey, Finding, Prices, RuntimeLog, Shortfall, Turn};
use crate::base::intern::Name;
use crate::ingest::format::event_log::{EventRow, Figures, RuntimeEvent};
use crate::rules::{self, RuleId};
use crate::trace::{Arrivals, Trace, sketch};

fn conversation_of(key: ConversationKey, traces: impl Iterator<Item = Arc<Trace>>) -> Conversation {
    let turns =
        traces.flat_map(|trace| Turn::all_of(rules::analyse(trace, false), false, &Prices::off()));
    let change = Change {
        removed: Vec::new(),
        added: turns.collect(),
    };
    let mut conversation = Conversation::new(key);
    conversation.apply(change, &mut None);
    conversation
}

fn conversation(sketches: &[&str]) -> Conversation {
    let traces = (1..)
        .zip(sketches)
        .map(|(number, text)| sketch::trace(number, text));
    conversation_of(ConversationKey::Named(Name::new("c1")), traces)
}

fn find(conversation: &Conversation, code: &str) -> Option<Finding> {
    conversation.findings(|mark| mark.rule.code == code).next()
}

fn text(conversation: &Conversation, code: &str) -> String {
    let finding = find(conversation, code).unwrap();
    let mark = finding.mark;
    format!(
        "{:?}, {:?}\n{}\nwhy: {}\nfix: {}",
        mark.severity,
        mark.effect,
        finding.message(),
        mark.rule.why,
        mark.fix()
    )
}

fn shortfalls(conversation: &Conversation) -> Vec<Shortfall> {
    conversation
        .tally
        .token_shortfalls()
        .map(|(shortfall, _)| shortfall)
        .collect()
}

/// A test for each rule, named after its code.
macro_rules! texts {
    ($($name:ident: $($sketch:literal),+;)*) => {$(
        #[test]
        fn $name() {
            let code = stringify!($name).replace('_', "-");
            let text = text(&conversation(&[$($sketch),+]), &code);
            insta::assert_snapshot!(text);
        }
    )*};
}

texts! {
    misplaced_call_id: "chat 0-900 call=k1 tokens=100/10";
    cross_family: "execute_tool 0-900 tokens=100/10";
    missing_operation: "POST 0-900 tokens=100/10";
    unknown_operation: "agent_step 0-900";
    orphan: "
        ?
          chat 0-900";
    no_agent: "
        POST 0-900
          execute_tool 10-100";
    parent_cycle: "chat 0-900 parent=1";
    retry: "
        invoke_agent 0-900
          execute_tool 10-100 tool=search call=k1 error=timeout
          execute_tool 110-200 tool=search call=k1";
    call_id_reused: "execute_tool 0-900 tool=search call=k1", "execute_tool 1000-1900 tool=book call=k1";
    tool_loop: "
        invoke_agent 0-900
          execute_tool 100-190 tool=search arguments=Lisbon
          execute_tool 200-290 tool=search arguments=Lisbon
          execute_tool 300-390 tool=search arguments=Lisbon";
    ordinal_conflict: "invoke_agent 0-900 turn=1", "invoke_agent 1000-1900 turn=1";
    ordinal_gap: "invoke_agent 0-900 turn=1", "invoke_agent 1000-1900 turn=3";
    agent_id_reused: "
        invoke_agent 0-900 gen_ai.agent.id=a1 agent=planner
          invoke_agent 10-800 gen_ai.agent.id=a1 agent=critic";
    no_conversation_id: "invoke_agent 0-900";
    no_turn_ordinal: "invoke_agent 0-900";
    no_call_id: "execute_tool 0-900";
    clock_skew: "
        execute_tool 500-900
          invoke_agent 0-400";
    attributes_dropped: "chat 0-900 dropped=14";
    unrecognised_emitter: "POST 0-900 scope=acme acme.prompt_tokens=100 acme.completion_tokens=10";
    usage_repeated: "
        invoke_agent 0-900 tokens=100/10
          chat 10-800 tokens=100/10";
    probable_duplicate: "
        invoke_agent 0-9000
          chat 10-800 id=r1
          chat 5000-5001 id=r1";
    usage_missing: "chat 0-900 gen_ai.usage.input_tokens=100";
    usage_unexplained: "
        invoke_agent 0-900 tokens=900/10
          chat 10-800 tokens=100/10";
    request_missing: "
        invoke_agent 0-900
          execute_tool 10-800";
    output_truncated: "chat 0-900 finish=length";
}

#[test]
fn export_reordered() {
    let trace = sketch::trace(1, "invoke_agent 0-900\n  execute_tool 10-100");
    let analysis = rules::analyse(trace, false);
    let rule = RuleId::parse("export-reordered").unwrap();
    insta::assert_snapshot!((rule.describe)(analysis.node(1)));
}

#[test]
fn cut_by_since() {
    let whole = sketch::trace(1, "chat 0-900 tokens=100/10");
    let mut arrivals = Arrivals::default();
    whole.pour_into(&mut arrivals);
    arrivals.is_cut = true;
    let cut = Arc::new(Trace::build(whole.id, &arrivals));
    let conversation = conversation_of(ConversationKey::Trace(whole.id), [cut].into_iter());
    assert!(conversation.tally.is_lower_bound());
    insta::assert_snapshot!(text(&conversation, "cut-by-since"));
}

#[test]
fn runtime_drift() {
    let mut log = RuntimeLog::default();
    let counters = Figures {
        input_tokens: Some(400),
        ..Figures::default()
    };
    let row = EventRow {
        conversation: Name::new("c1"),
        turn_index: None,
        time: 0,
        trace: Default::default(),
        event: RuntimeEvent::Counters(counters),
    };
    log.add(row, 0);
    let mut conversation = conversation(&["chat 0-900 tokens=100/10"]);
    conversation.reconcile(&log, None);
    assert_eq!(shortfalls(&conversation), [Shortfall::RuntimeLog]);
    insta::assert_snapshot!(text(&conversation, "runtime-drift"));
}

#[test]
fn an_input_with_no_work() {
    let traces = [sketch::trace(1, "POST 0-900 scope=acme")];
    let other = conversation_of(ConversationKey::Other, traces.into_iter());
    insta::assert_snapshot!(text(
        &other.standing_for(&other.tally).unwrap(),
        "unrecognised-emitter"
    ));
}

#[test]
fn an_input_with_agents_and_no_request() {
    let agents = conversation(&["invoke_agent 0-900"]);
    let flagged = agents.standing_for(&agents.tally).unwrap();
    assert!(flagged.tally.is_lower_bound());
    insta::assert_snapshot!(text(&flagged, "request-missing"));
}

#[test]
fn held_tokens_make_a_lower_bound() {
    let conversation = conversation(&["POST 0-900 tokens=100/10"]);
    assert_eq!(shortfalls(&conversation), [Shortfall::Held]);
}

#[test]
fn a_call_that_the_turn_before_asked_for_is_not_missing_its_request() {
    let resumed = "
        invoke_agent 5000-5900
          execute_tool 5010-5100 call=k1
          chat 5110-5800 tokens=150/10 finish=stop";
    let asks = conversation(&["chat 0-900 tokens=100/10 finish=tool_calls", resumed]);
    assert_eq!(shortfalls(&asks), []);
    let answers = conversation(&["chat 0-900 tokens=100/10 finish=stop", resumed]);
    assert!(find(&answers, "request-missing").is_some());
}

#[test]
fn a_success_in_the_next_turn_recovers_each_failed_attempt() {
    let failed = "
        invoke_agent 0-900
          execute_tool 10-100 call=k1 error=timeout
          execute_tool 110-200 call=k1 error=timeout";
    let tally = conversation(&[failed, "execute_tool 1000-1100 call=k1"]).tally;
    assert_eq!(
        (tally.tool_calls, tally.failures, tally.unrecovered),
        (1, 2, 0)
    );
}
