use super::{Effect, Group, Rule, Severity};
use crate::dialect::{Flags, Kind};
use crate::trace::{Loss, NodeRef};

pub const RULE: Rule = Rule {
    code: "orphan",
    group: Group::Orphans,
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
    span: Some(|site| {
        (loss(site).is_some() || strays_from_agent(site)) && !site.outline().is_running
    }),
    grade: Some(grade),
    describe,
    ..Rule::NOTE
};

#[inline]
fn loss(site: NodeRef<'_>) -> Option<Loss> {
    site.above()?.loss
}

#[inline]
fn strays_from_agent(site: NodeRef<'_>) -> bool {
    site.kind == Kind::Tool
        && site.shape.is(Flags::STRICT)
        && site.above().is_none_or(|above| above.kind != Kind::Agent)
}

fn grade(site: NodeRef<'_>) -> (Severity, Effect) {
    match loss(site) {
        Some(Loss::Caller) => (Severity::Note, Effect::None),
        Some(Loss::Agent) | None if site.outline().ordinal.is_none() => {
            (Severity::Warning, Effect::Demotes)
        }
        _ => (Severity::Warning, Effect::None),
    }
}

fn describe(site: NodeRef<'_>) -> String {
    let consequence = match loss(site) {
        Some(Loss::Agent) => "It stands for the turn's agent, so the turn is incomplete.",
        Some(Loss::Step) => "The turn's agent is there, but a step of it is lost.",
        Some(Loss::Caller) => {
            "It is most likely a caller that exports elsewhere, and no turn lacks anything."
        }
        None => return format!("The direct parent of {site} is no agent span."),
    };
    let parent = site
        .above()
        .map(|parent| parent.span().id)
        .unwrap_or_default();
    format!("The parent of {site}, {parent}, never arrived. {consequence}")
}
