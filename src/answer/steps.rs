//! A turn as the rows of a tree: either its steps, with calls gathered in sets, or its spans as they were emitted.

use foldhash::HashMap;

use super::content::{Content, request_before};
use super::keys::{PROJECT_KEYS, USER_KEYS};
use super::{Detail, brief, transcript, triage, undated};
use crate::base::Nanos;
use crate::base::text::unquoted;
use crate::conversation::{Conversation, Turn};
use crate::dialect::Kind;
use crate::ingest::journal;
use crate::ingest::source::Store;
use crate::rules::Severity;
use crate::trace::{Analysis, Anchor, Bucket, Call, Loss, NodeId, NodeRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StepRole {
    Span,
    /// The heading of a sibling set. Its node is its first call's.
    Set {
        size: u32,
        is_ordered: bool,
    },
    /// A call with several attempts, which follow. Its node is the first one's.
    Call,
    /// Counted from 1.
    Attempt(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub role: StepRole,
    pub node: NodeId,
    pub depth: u32,
    /// The depths, below 64, at which a set's bracket passes this row.
    pub rails: u64,
    /// For a member of a set: its position there, and whether it is the last.
    pub in_set: Option<(u32, bool)>,
}

impl Step {
    /// At the top of its turn.
    pub fn new(role: StepRole, node: NodeId) -> Self {
        Self {
            role,
            node,
            depth: 0,
            rails: 0,
            in_set: None,
        }
    }

    /// A member of a set has a bracket before it, which goes on past its children unless it is the last.
    fn under(self, parent: Self) -> Self {
        let rail = match parent.in_set {
            Some((_, false)) => 1u64.checked_shl(parent.depth).unwrap_or(0),
            _ => 0,
        };
        Self {
            depth: parent.depth + if parent.in_set.is_some() { 2 } else { 1 },
            rails: parent.rails | rail,
            ..self
        }
    }
}

/// Every span of a turn, under its own parent.
pub fn raw(analysis: &Analysis, turn: u32) -> Vec<Step> {
    let mut steps = Vec::new();
    // For each span above the one in hand, the first node that is not below it.
    let mut path: Vec<NodeId> = Vec::new();
    for span in analysis.members(turn) {
        while path.pop_if(|after| *after <= span.id).is_some() {}
        steps.push(Step {
            depth: path.len() as u32,
            ..Step::new(StepRole::Span, span.id)
        });
        path.push(span.after);
    }
    steps
}

/// Whether a coding agent summed up its history here.
pub fn is_compaction(span: NodeRef<'_>) -> bool {
    span.class.name.as_str() == journal::COMPACTION_NAME
}

/// Whether the user took a coding agent back to before this turn.
pub fn is_rewound(turn: &Turn) -> bool {
    let classes = turn.trace.spans().map(|span| span.class());
    classes
        .take_while(|class| class.emitter.origin.scope_name == journal::SCOPE)
        .any(|class| class.name.as_str() == journal::REWOUND_NAME)
}

/// Whether a span is more than plumbing.
fn is_step(span: NodeRef<'_>) -> bool {
    let matters = span.is_quarantined
        || is_compaction(span)
        || matches!(span.bucket, Some(Bucket::Counted | Bucket::Held))
        || span.marks().any(|key| key.severity > Severity::Note);
    match span.kind {
        Kind::Missing => span.loss != Some(Loss::Caller),
        Kind::Agent | Kind::Auxiliary => true,
        _ => span.is_request || span.call.is_some() || matters,
    }
}

/// What hangs under a step, or under none at the top of the turn.
enum Child<'a> {
    Span(NodeId),
    /// Those of one set.
    Calls(Vec<&'a Call>),
}

/// The items under each step, each with its start.
type Items<'a> = HashMap<Option<NodeId>, Vec<(Nanos, Child<'a>)>>;

/// The turn's own agent is left out, as the turn stands for it.
pub fn of(analysis: &Analysis, turn: u32) -> Vec<Step> {
    if analysis.turns[turn as usize].anchor == Anchor::Nothing {
        return raw(analysis, turn);
    }
    let mut items = gather(analysis, turn);
    let mut steps = Vec::new();
    let mut pending = steps_of(analysis, items.remove(&None).unwrap_or_default());
    pending.reverse();
    while let Some(step) = pending.pop() {
        steps.push(step);
        let children = match (step.role, analysis.node(step.node).tool_call()) {
            (StepRole::Set { .. }, _) => continue,
            (StepRole::Call, Some(call)) => (1..)
                .zip(analysis.attempts(call))
                .map(|(number, attempt)| Step::new(StepRole::Attempt(number), attempt.node))
                .collect(),
            _ => steps_of(analysis, items.remove(&Some(step.node)).unwrap_or_default()),
        };
        pending.extend(children.into_iter().rev().map(|child| child.under(step)));
    }
    steps
}

/// In the order of time. Several calls get a heading.
fn steps_of(analysis: &Analysis, mut items: Vec<(Nanos, Child<'_>)>) -> Vec<Step> {
    let of_call = |call: &Call| match analysis.attempts(call) {
        [_, _, ..] => Step::new(StepRole::Call, call.node),
        _ => Step::new(StepRole::Span, call.node),
    };
    items.sort_by_key(|(start, _)| *start);
    let mut steps = Vec::new();
    for (_, item) in items {
        match item {
            Child::Span(node) => steps.push(Step::new(StepRole::Span, node)),
            Child::Calls(calls) if calls.len() == 1 => steps.push(of_call(calls[0])),
            Child::Calls(calls) => {
                let size = calls.len() as u32;
                let is_ordered = analysis.set_of(calls[0]).is_ordered;
                steps.push(Step::new(StepRole::Set { size, is_ordered }, calls[0].node));
                for (position, call) in (1..).zip(calls) {
                    steps.push(Step {
                        in_set: Some((position, position == size)),
                        ..of_call(call)
                    });
                }
            }
        }
    }
    steps
}

/// The spans that a turn's heading stands for: its head and its agent, if it has only one at the top.
fn heading_nodes(analysis: &Analysis, turn: u32) -> Vec<NodeId> {
    let outline = &analysis.turns[turn as usize];
    let mut outermost = analysis
        .members(turn)
        .filter(|span| span.kind == Kind::Agent && span.nearest_work.is_none());
    match (outline.anchor, outermost.next(), outermost.next()) {
        (Anchor::Agent, Some(agent), None) => vec![agent.id, outline.head],
        _ => Vec::new(),
    }
}

fn gather(analysis: &Analysis, turn: u32) -> Items<'_> {
    /// A step above the span in hand.
    struct Above {
        step: NodeId,
        /// The first node that is not below it.
        after: NodeId,
        /// The step under which the calls below it go: the nearest that is neither a model nor a tool.
        caller: Option<NodeId>,
    }
    let in_heading = heading_nodes(analysis, turn);
    let mut items = Items::default();
    let mut path: Vec<Above> = Vec::new();
    let mut callers = HashMap::default();
    for span in analysis.members(turn) {
        if !is_step(span) || in_heading.contains(&span.id) {
            continue;
        }
        while path.pop_if(|above| above.after <= span.id).is_some() {}
        let caller = path.last().and_then(|above| above.caller);
        if span.call.is_some() {
            // The attempt that comes first in the tree places the call, so that no call hangs under itself.
            let scope = span.tool_call().and_then(|call| call.scope);
            let tool = scope.filter(|id| analysis.nodes[*id].kind == Kind::Tool && *id < span.id);
            callers.entry(span.call).or_insert(tool.or(caller));
        } else {
            let siblings = items.entry(path.last().map(|above| above.step));
            siblings
                .or_default()
                .push((span.start, Child::Span(span.id)));
        }
        let makes_calls = !span.kind.is_model() && !matches!(span.kind, Kind::Tool | Kind::Phase);
        path.push(Above {
            step: span.id,
            after: span.after,
            caller: if makes_calls { Some(span.id) } else { caller },
        });
    }
    let caller_of = |call: &Call| *callers.get(&analysis.nodes[call.node].call)?;
    for set in analysis.sets(turn) {
        let mut calls: Vec<_> = analysis.calls_in(set).iter().collect();
        calls.sort_by_key(|call| caller_of(call));
        for part in calls.chunk_by(|one, next| caller_of(one) == caller_of(next)) {
            let siblings = items.entry(caller_of(part[0])).or_default();
            siblings.push((set.start, Child::Calls(part.to_vec())));
        }
    }
    items
}

/// The span that says how a step ended: for a call with several attempts, the last.
pub fn shown_node(analysis: &Analysis, step: Step) -> NodeId {
    match (step.role, analysis.node(step.node).tool_call()) {
        (StepRole::Call, Some(call)) => analysis.last_attempt(call).node,
        _ => step.node,
    }
}

/// Whether a step is a request that did nothing but ask for the calls that follow it.
pub fn only_asks(analysis: &Analysis, steps: &[Step], at: usize) -> bool {
    let span = analysis.node(steps[at].node);
    let is_answered = steps.get(at + 1).is_some_and(|next| {
        next.depth == steps[at].depth && analysis.node(next.node).call.is_some()
    });
    let is_flagged = span.marks().any(|key| key.severity > Severity::Note);
    span.is_request && is_answered && !span.has_failed() && !is_flagged && !is_asked_again(span)
}

/// Whether a request follows its agent's last answer with no call between them.
fn is_asked_again(request: NodeRef<'_>) -> bool {
    request_before(request).is_some_and(|before| {
        let mut between = (before.id..request.id).map(|id| request.analysis.node(id));
        !before.has_failed() && between.all(|span| span.call.is_none())
    })
}

/// Why the model's last output failed validation, if this request asks for it again.
pub fn rejection(request: NodeRef<'_>, store: &Store) -> Option<String> {
    // With no agent span, each request may be a turn of its own.
    let is_alone = request.outline().anchor != Anchor::Agent && request_before(request).is_none();
    if !request.is_request || !(is_alone || is_asked_again(request)) {
        return None;
    }
    let content = Content::recent(request, store).ok()?;
    triage::complaint_about_output(&content, |_, _| false).map(|(_, complaint)| complaint)
}

/// What a model answered, or else which tools it asked for.
pub fn response(content: &Content) -> Option<String> {
    let said = content.output.last().map(|message| message.text());
    if let Some(said) = said.filter(|said| !said.trim().is_empty()) {
        return Some(said);
    }
    let calls: Vec<_> = content.calls().collect();
    match calls[..] {
        [] => None,
        // Frameworks have a structured answer given as the arguments of a tool.
        [(_, "final_result" | "final_answer", arguments)] => Some(brief::main_argument(arguments)),
        _ => {
            let tools: Vec<_> = calls.iter().map(|(_, tool, _)| *tool).collect();
            Some(format!("asks for {}", tools.join(", ")))
        }
    }
}

/// What went wrong in a step, in few words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepError {
    /// Its message, after the exit code if there is one; with no message, its type.
    pub words: String,
    /// Its type, unless the words have it.
    pub kind: Option<String>,
}

impl StepError {
    /// `None` if the span did not fail.
    pub fn of(span: NodeRef<'_>, brief: &brief::Brief) -> Option<Self> {
        if !span.has_failed() && !brief.has_failed {
            return None;
        }
        let exit = brief
            .exit_code
            .filter(|code| *code != 0)
            .map(|code| format!("exit {code}"));
        let error_type = span.class.error_type.map(|name| name.as_str());
        Some(Self::new(exit.as_deref().or(error_type), &brief.result))
    }

    fn new(error_type: Option<&str>, message: &str) -> Self {
        let told = |words: &str| Self {
            words: words.trim().into(),
            kind: None,
        };
        let Some(kind) = error_type.map(short_type) else {
            return told(if message.is_empty() {
                "failed"
            } else {
                message
            });
        };
        if kind.starts_with("exit ") {
            return told(&format!("{kind} {message}"));
        }
        // Many messages start with the type.
        let message = match message.split_once([':', ' ']).unwrap_or((message, "")) {
            (first, rest) if short_type(first) == kind => rest.trim(),
            _ => message,
        };
        if message.is_empty() {
            return told(kind);
        }
        Self {
            words: message.into(),
            kind: (!message.contains(kind)).then(|| kind.into()),
        }
    }
}

/// An error's type without its module.
pub fn short_type(error_type: &str) -> &str {
    match error_type.rsplit_once(['.', ':']) {
        Some((_, last)) if !last.is_empty() && !error_type.contains(' ') => last,
        _ => error_type,
    }
}

/// Whether a request goes to another model than its agent's last one.
pub fn changes_model(request: NodeRef<'_>) -> bool {
    let model = |span: NodeRef<'_>| undated(span.class.label());
    request_before(request).is_some_and(|before| model(before) != model(request))
}

/// What only its neighbours can tell of a step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Label {
    /// Calls are counted from 1 in each turn.
    pub number: Option<u32>,
    /// How much longer the agent's next prompt was for this call, or for this set of calls.
    pub added_tokens: Option<u64>,
}

/// One for each step.
pub fn labels(analysis: &Analysis, steps: &[Step]) -> Vec<Label> {
    /// An agent's latest request: its prompt and answer, and the steps that its calls have made since.
    struct Round {
        tokens: u64,
        calls: Vec<usize>,
    }
    let mut labels = vec![Label::default(); steps.len()];
    let mut rounds: HashMap<_, Round> = HashMap::default();
    let mut calls = 0;
    for (at, step) in steps.iter().enumerate() {
        let span = analysis.node(step.node);
        // The requests that a tool makes for itself are deeper, and so have rounds of their own.
        let thread = (span.nearest_agent, step.depth);
        let [input, output] = span.usage.tokens();
        let is_set = matches!(step.role, StepRole::Set { .. });
        let is_call =
            matches!(step.role, StepRole::Span | StepRole::Call) && span.opened_call().is_some();
        if is_call {
            calls += 1;
            labels[at].number = Some(calls);
        }
        if is_set || is_call && step.in_set.is_none() {
            if let Some(round) = rounds.get_mut(&thread) {
                round.calls.push(at);
            }
        } else if span.is_request && span.kind == Kind::Inference && input > 0 {
            let next = Round {
                tokens: input + output,
                calls: Vec::new(),
            };
            if let Some(round) = rounds.insert(thread, next)
                && let [only] = round.calls[..]
                && input > round.tokens
            {
                labels[only].added_tokens = Some(input - round.tokens);
            }
        }
    }
    labels
}

/// The tools that a turn's last response asked for and that have no span yet, each with its main argument.
pub fn awaited(turn: &Turn, store: &Store) -> Vec<(String, String)> {
    let analysis = turn.analysis();
    let Some(request) = transcript::last_request(&analysis, turn.index) else {
        return Vec::new();
    };
    let mut asked = brief::asked(request, store);
    for call in analysis
        .calls(turn.index)
        .filter(|call| call.start >= request.start)
    {
        let argument = brief::Brief::of(analysis.node(call.node), store)
            .unwrap_or_default()
            .argument;
        let is_same_tool = |(tool, _): &(String, String)| tool == call.tool.as_str();
        let same = asked
            .iter()
            .position(|one| is_same_tool(one) && one.1 == argument);
        if let Some(at) = same.or_else(|| asked.iter().position(is_same_tool)) {
            asked.remove(at);
        }
    }
    asked
}

/// Whose a conversation is: its user, or else the name of its project's folder.
pub fn owner(conversation: &Conversation, store: &Store) -> Option<String> {
    let turn = conversation.turns.get_min()?;
    let analysis = turn.analysis();
    let mut spans = analysis.members(turn.index).take(3);
    spans.find_map(|span| {
        let own = Detail::of(span, store).ok()?.record.attributes;
        let resource = &span.class.emitter.origin.resource;
        let mut keys = USER_KEYS.iter().chain(&PROJECT_KEYS);
        let value = keys.find_map(|key| own.get(*key).or(resource.get(*key)))?;
        Some(unquoted(value).rsplit(['/', '\\']).next()?.to_owned())
    })
}
