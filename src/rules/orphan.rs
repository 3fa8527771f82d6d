use super::{Effect, FindingGroup, Rule, Severity};
use crate::dialect::{Flags, Kind};
use crate::trace::{Loss, NodeRef};

pub const RULE: Rule = Rule {
    code: "orphan",
    group: FindingGroup::Orphans,
    severity: Severity::Warning,
    effect: Effect::Demotes,
    what: "A span's parent is not in the input. It is only a note when the parent lies above the agent, and it \
        makes the conversation advisory only when a turn lost its agent and nothing left carries an ordinal.",
    why: "Parents end last, so a process that is killed exports the children and loses the agent span. Viewers \
        that start from the root then drop the whole turn.",
    fix: "End open spans and flush the provider on shutdown. Put the conversation id and the turn index on every \
        span, so that an orphan keeps its place.",
    example: "\
(never arrived)
└ execute_tool book_hotel",
    snippet: "\
signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwinds, and so ends open spans
span.set_attribute(\"gen_ai.turn.index\", turn_index)    # on tool and chat spans too",
    span: Some(|node| {
        (loss(node).is_some() || strays_from_agent(node)) && !node.outline().is_running
    }),
    grade: Some(grade),
    describe,
    ..Rule::NOTE
};

#[inline]
fn loss(node: NodeRef<'_>) -> Option<Loss> {
    node.above()?.loss
}

#[inline]
fn strays_from_agent(node: NodeRef<'_>) -> bool {
    node.kind == Kind::Tool
        && node.class.is(Flags::STRICT)
        && node.above().is_none_or(|above| above.kind != Kind::Agent)
}

fn grade(node: NodeRef<'_>) -> (Severity, Effect) {
    match loss(node) {
        Some(Loss::Caller) => (Severity::Note, Effect::None),
        Some(Loss::Agent) | None if node.outline().ordinal.is_none() => {
            (Severity::Warning, Effect::Demotes)
        }
        _ => (Severity::Warning, Effect::None),
    }
}

fn describe(node: NodeRef<'_>) -> String {
    let consequence = match loss(node) {
        Some(Loss::Agent) => "It stands for the turn's agent, so the turn is incomplete.",
        Some(Loss::Step) => "The turn's agent is there, but a step of it is lost.",
        Some(Loss::Caller) => {
            "It is most likely a caller that exports elsewhere, and no turn lacks anything."
        }
        None => return format!("The direct parent of {node} is no agent span."),
    };
    let parent = node
        .above()
        .map(|parent| parent.span().id)
        .unwrap_or_default();
    format!("The parent of {node}, {parent}, never arrived. {consequence}")
}
