//! Divides a trace into turns, and finds each one's conversation and ordinal.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::Trace;
use super::preorder::Nodes;
use super::{Loss, Node, NodeId};
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::dialect::{Flags, Kind, Ordinal};

const UNASSIGNED: u32 = u32::MAX;

/// What holds a turn together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    Agent,
    /// Model and tool spans under one root.
    Root,
    /// A missing parent, which stands for the agent.
    LostAgent,
    /// Spans with no inference, tool or agent work, which are no turn at all.
    Nothing,
}

#[derive(Clone, Copy, Debug)]
pub struct TurnOutline {
    /// Its first outermost agent, or failing that its first model or tool span.
    pub head: NodeId,
    pub anchor: Anchor,
    pub conversation: Option<Name>,
    pub ordinal: Option<Ordinal>,
    pub start: Nanos,
    pub end: Nanos,
    pub is_complete: bool,
    pub is_running: bool,
}

/// The turn that a span says it belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct TurnIdentity {
    conversation: Option<Name>,
    /// Compared only with its like: it need not equal the conversation id beside it.
    session: Option<Name>,
    ordinal: Option<Ordinal>,
}

impl TurnIdentity {
    fn new(sighting: IdCandidate, ordinal: Option<Ordinal>) -> Self {
        let from = |wanted| {
            sighting
                .filter(|(source, _)| *source == wanted)
                .map(|(_, name)| name)
        };
        Self {
            conversation: from(Source::Conversation),
            session: from(Source::Session),
            ordinal,
        }
    }

    pub fn of(node: &Node) -> Self {
        Self::new(sighting(node), node.ordinal)
    }

    pub fn is_numbered(self) -> bool {
        self.ordinal.is_some()
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            conversation: self.conversation.or(other.conversation),
            session: self.session.or(other.session),
            ordinal: self.ordinal.or(other.ordinal),
        }
    }

    pub fn agrees_with(self, other: Self) -> bool {
        self.or(other) == other.or(self)
    }
}

/// Where a conversation id was found, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Conversation,
    Session,
    Resource,
    /// On a sub-agent or inside a tool, where it may be one of their own.
    Nested,
}

type IdCandidate = Option<(Source, Name)>;

fn sighting(node: &Node) -> IdCandidate {
    let source = if node.shape.is(Flags::SESSION_ID) {
        Source::Session
    } else {
        Source::Conversation
    };
    node.conversation.map(|name| (source, name))
}

fn better(first: IdCandidate, second: IdCandidate) -> IdCandidate {
    first
        .into_iter()
        .chain(second)
        .min_by_key(|(source, _)| *source)
}

/// What a node has from the nodes above it.
#[derive(Clone, Copy, Default)]
struct Inherited {
    root: NodeId,
    is_lost: bool,
    sighting: IdCandidate,
    ordinal: Option<Ordinal>,
}

/// An outermost agent, or a model or tool span with none above it, with all that is below.
struct Unit {
    node: NodeId,
    is_agent: bool,
    heritage: Inherited,
    sighting: IdCandidate,
    ordinal: Option<Ordinal>,
}

impl Unit {
    /// Units with the same site may be one turn: those under one root, or under any missing parent.
    fn site(&self, trace: &Trace) -> Option<NodeId> {
        (!self.heritage.is_lost || !trace.id.is_set() && self.sighting.and(self.ordinal).is_none())
            .then_some(self.heritage.root)
    }
}

struct Divider<'t> {
    trace: &'t Trace,
    nodes: &'t mut Nodes,
    turns: Vec<TurnOutline>,
    sightings: SmallVec<IdCandidate, 2>,
}

/// Sets each node's turn. While a trace `is_live`, parents that are missing are still to be expected.
pub fn divide(trace: &Trace, nodes: &mut Nodes, is_live: bool) -> Vec<TurnOutline> {
    nodes.ids().for_each(|id| nodes[id].turn = UNASSIGNED);
    let mut divider = Divider {
        trace,
        nodes,
        turns: Vec::with_capacity(1),
        sightings: SmallVec::new(),
    };
    let mut units = divider.units();
    units.sort_by_key(|unit| (unit.is_agent, divider.nodes[unit.node].start));
    let (work, agents) = units.split_at(units.partition_point(|unit| !unit.is_agent));
    let groups = divider.group_work(work);
    divider.group_agents(agents, &groups, is_live);
    divider.assign_leftovers();
    divider.finish(is_live)
}

impl Divider<'_> {
    fn units(&self) -> SmallVec<Unit, 2> {
        let (nodes, mut units, mut id) = (&*self.nodes, SmallVec::new(), 0);
        let mut path: Vec<(NodeId, Inherited)> = Vec::new();
        let mut workflows = None;
        while id < nodes.ids().end {
            let node = &nodes[id];
            while path
                .pop_if(|(above, _)| nodes[*above].after <= id)
                .is_some()
            {}
            let mut heritage = path.last().map_or(
                Inherited {
                    root: id,
                    ..Inherited::default()
                },
                |(_, above)| *above,
            );
            heritage.is_lost |= node.kind == Kind::Missing;
            heritage.sighting = better(sighting(&self.nodes[id]), heritage.sighting);
            heritage.ordinal = node.ordinal.or(heritage.ordinal);
            let workflow = (node.kind == Kind::Workflow)
                .then(|| workflows.get_or_insert_with(|| self.agreements())[id as usize])
                .flatten();
            if node.kind.is_work() || workflow.is_some() {
                let is_agent = matches!(node.kind, Kind::Agent | Kind::Workflow);
                let own = TurnIdentity::of(node).or(workflow.unwrap_or_default());
                let own_work = nodes.subtree(id).map(|id| &nodes[id]).filter(|below| {
                    heritage.is_lost && below.agent.is_none() && below.kind != Kind::Agent
                });
                let below = || own_work.into_iter().find_map(|below| below.ordinal);
                let ordinal = if is_agent {
                    own.ordinal
                } else {
                    heritage.ordinal.or_else(below)
                };
                units.push(Unit {
                    node: id,
                    is_agent,
                    heritage,
                    sighting: self.best_sighting(id, heritage),
                    ordinal,
                });
                id = node.after;
            } else {
                path.push((id, heritage));
                id += 1;
            }
        }
        units
    }

    /// For each node with work below it, what the outermost agents there claim, if they agree.
    fn agreements(&self) -> Vec<Option<TurnIdentity>> {
        let mut claims = vec![None; self.nodes.ids().len()];
        let mut is_disputed = vec![false; claims.len()];
        for id in self.nodes.ids().rev() {
            let (node, at) = (&self.nodes[id], id as usize);
            if node.kind.is_work() {
                let is_outermost = node.kind == Kind::Agent && node.host.is_none();
                let ordinal = node.ordinal;
                let claim = if is_outermost {
                    TurnIdentity::new(self.best_sighting(id, Inherited::default()), ordinal)
                } else {
                    TurnIdentity::default()
                };
                (claims[at], is_disputed[at]) = (Some(claim), false);
            }
            if let (Some(parent), Some(claim)) =
                (node.parent.map(|parent| parent as usize), claims[at])
            {
                let known = claims[parent].unwrap_or_default();
                is_disputed[parent] |= is_disputed[at] || !known.agrees_with(claim);
                claims[parent] = Some(claim.or(known));
            }
        }
        claims
            .into_iter()
            .zip(is_disputed)
            .map(|(claim, is_disputed)| claim.filter(|_| !is_disputed))
            .collect()
    }

    fn best_sighting(&self, top: NodeId, heritage: Inherited) -> IdCandidate {
        let (mut best, mut nested_until) = (heritage.sighting, 0);
        for id in self.nodes.subtree(top) {
            if matches!(best, Some((Source::Conversation, _))) {
                return best;
            }
            let node = &self.nodes[id];
            let is_nested =
                id < nested_until || id != top && node.kind == Kind::Agent && node.host.is_some();
            best = better(
                best,
                sighting(&self.nodes[id])
                    .map(|(source, name)| (if is_nested { Source::Nested } else { source }, name)),
            );
            if is_nested || node.kind == Kind::Tool {
                nested_until = nested_until.max(node.after);
            }
        }
        better(
            best,
            self.nodes[top]
                .shape
                .emitter
                .conversation
                .map(|name| (Source::Resource, name)),
        )
    }

    fn open(&mut self, head: NodeId, anchor: Anchor) -> u32 {
        let Node { start, end, .. } = self.nodes[head];
        let (conversation, ordinal) = (None, None);
        self.turns.push(TurnOutline {
            head,
            anchor,
            conversation,
            ordinal,
            start,
            end,
            is_complete: true,
            is_running: false,
        });
        self.sightings.push(None);
        self.turns.len() as u32 - 1
    }

    fn join(&mut self, top: NodeId, index: u32, sighting: IdCandidate, ordinal: Option<Ordinal>) {
        self.nodes
            .subtree(top)
            .for_each(|id| self.nodes[id].turn = index);
        let (turn, best) = (
            &mut self.turns[index as usize],
            &mut self.sightings[index as usize],
        );
        *best = better(*best, sighting);
        (turn.conversation, turn.ordinal) = (best.map(|(_, name)| name), turn.ordinal.or(ordinal));
        (turn.start, turn.end) = (
            turn.start.min(self.nodes[top].start),
            turn.end.max(self.nodes[top].end),
        );
    }

    /// Returns the turns made, as site, start and index, sorted.
    fn group_work(&mut self, units: &[Unit]) -> Vec<(Option<NodeId>, Nanos, u32)> {
        let mut groups = Vec::new();
        let mut claims: Vec<TurnIdentity> = Vec::new();
        // The latest turn that fits each claim, whole or partial.
        let mut latest: HashMap<(Option<NodeId>, TurnIdentity), u32> = HashMap::default();
        for unit in units {
            let (site, is_lost) = (unit.site(self.trace), unit.heritage.is_lost);
            // Under a root that is there, a number on a model or tool span tends to count model rounds.
            let claim = TurnIdentity::new(unit.sighting, unit.ordinal.filter(|_| is_lost));
            let known = [claim, TurnIdentity::default()]
                .into_iter()
                .filter_map(|key| latest.get(&(site, key)).copied());
            let index = known
                .into_iter()
                .find(|index| claims[*index as usize].agrees_with(claim))
                .unwrap_or_else(|| {
                    claims.push(claim);
                    groups.push((site, self.nodes[unit.node].start, self.turns.len() as u32));
                    self.open(
                        unit.node,
                        if is_lost {
                            Anchor::LostAgent
                        } else {
                            Anchor::Root
                        },
                    )
                });
            let whole = claims[index as usize].or(claim);
            claims[index as usize] = whole;
            let parts = [
                whole,
                TurnIdentity {
                    ordinal: None,
                    ..whole
                },
                TurnIdentity {
                    ordinal: whole.ordinal,
                    ..TurnIdentity::default()
                },
                TurnIdentity::default(),
            ];
            latest.extend(parts.map(|part| ((site, part), index)));
            self.join(unit.node, index, unit.sighting, unit.ordinal);
        }
        groups.sort_unstable();
        groups
    }

    fn group_agents(
        &mut self,
        units: &[Unit],
        groups: &[(Option<NodeId>, Nanos, u32)],
        is_live: bool,
    ) {
        let claim_of = |turn: &TurnOutline| TurnIdentity {
            conversation: turn.conversation,
            session: None,
            ordinal: turn.ordinal,
        };
        let lost = (0..)
            .zip(&self.turns)
            .filter(|(_, turn)| turn.anchor == Anchor::LostAgent && turn.ordinal.is_some());
        let mut numbered: HashMap<TurnIdentity, u32> =
            lost.map(|(index, turn)| (claim_of(turn), index)).collect();
        let mut last_under: HashMap<(Option<NodeId>, Option<Name>), NodeId> = HashMap::default();
        let work_ends: Vec<_> = self.turns.iter().map(|turn| turn.end).collect();
        for (position, unit) in units.iter().enumerate() {
            let Node {
                start,
                parent,
                shape,
                ..
            } = self.nodes[unit.node];
            let claim = TurnIdentity {
                conversation: unit.sighting.map(|(_, name)| name),
                session: None,
                ordinal: unit.ordinal,
            };
            let site = unit.site(self.trace);
            let around = groups
                [..groups.partition_point(|group| (group.0, group.1) <= (site, start))]
                .last();
            let caller = around
                .filter(|group| group.0 == site)
                .map(|group| group.2)
                .filter(|index| {
                    let turn = &self.turns[*index as usize];
                    let may_go_on =
                        is_live && turn.anchor == Anchor::LostAgent && unit.ordinal.is_none();
                    let is_other_turn = turn.anchor == Anchor::LostAgent
                        && turn.conversation == claim.conversation
                        && !claim_of(turn).agrees_with(claim);
                    (start < work_ends[*index as usize] || may_go_on) && !is_other_turn
                });
            if let Some(index) = caller {
                let is_same = self.turns[index as usize]
                    .conversation
                    .is_none_or(|name| claim.conversation == Some(name));
                let sighting = unit
                    .sighting
                    .map(|(source, name)| (source.max(Source::Nested), name));
                self.join(unit.node, index, sighting, unit.ordinal.filter(|_| is_same));
                continue;
            }
            let has_conversation = claim.conversation.is_some() || self.trace.id.is_set();
            let known = match unit.ordinal {
                Some(_) => numbered.get(&claim).copied().filter(|_| has_conversation),
                None => last_under
                    .get(&(parent, claim.conversation))
                    .map(|last| &self.nodes[*last])
                    .and_then(|last| {
                        let is_handoff = (last.shape.agent_id, last.shape.agent_name)
                            != (shape.agent_id, shape.agent_name);
                        (is_handoff && parent.is_some()).then_some(last.turn)
                    }),
            };
            let index = known.unwrap_or_else(|| self.open(unit.node, Anchor::Agent));
            let turn = &mut self.turns[index as usize];
            if turn.anchor == Anchor::LostAgent {
                (turn.head, turn.anchor, turn.is_complete) = (unit.node, Anchor::Agent, false);
            }
            self.join(unit.node, index, unit.sighting, unit.ordinal);
            match unit.ordinal {
                _ if position + 1 == units.len() => {}
                Some(_) => drop(numbered.insert(claim, index)),
                None => last_under.extend(
                    [claim.conversation, None]
                        .map(|conversation| ((parent, conversation), unit.node)),
                ),
            }
        }
    }

    /// What lies above a turn's work goes with the first turn below it, and what lies beside it goes by time.
    fn assign_leftovers(&mut self) {
        if self
            .nodes
            .roots()
            .all(|root| self.nodes[root].turn != UNASSIGNED)
        {
            return;
        }
        let mut is_shared = vec![false; self.nodes.ids().len()];
        for id in self.nodes.ids().rev() {
            if let Node {
                parent: Some(parent),
                turn,
                ..
            } = self.nodes[id]
                && turn != UNASSIGNED
            {
                let before = std::mem::replace(&mut self.nodes[parent].turn, turn);
                is_shared[parent as usize] |=
                    is_shared[id as usize] || ![UNASSIGNED, turn].contains(&before);
            }
        }
        let mut by_time: Vec<_> = self.turns.iter().map(|turn| turn.start).zip(0..).collect();
        by_time.sort_unstable();
        let mut no_turn = None;
        for id in self.nodes.ids() {
            let Node {
                parent,
                start,
                turn: UNASSIGNED,
                ..
            } = self.nodes[id]
            else {
                continue;
            };
            let latest = by_time.get(
                by_time
                    .partition_point(|(began, _)| *began <= start)
                    .saturating_sub(1),
            );
            let index = match (parent, latest) {
                (Some(parent), _) if !is_shared[parent as usize] => self.nodes[parent].turn,
                (_, Some((_, index))) if parent.is_some() || self.trace.id.is_set() => *index,
                _ => *no_turn.get_or_insert_with(|| self.open(id, Anchor::Nothing)),
            };
            self.nodes[id].turn = index;
            if no_turn == Some(index) {
                self.turns[index as usize].end =
                    self.turns[index as usize].end.max(self.nodes[id].end);
            } else if self.turns[index as usize].conversation.is_none() {
                self.turns[index as usize].conversation =
                    sighting(&self.nodes[id]).map(|(_, name)| name);
            }
        }
    }

    fn finish(mut self, is_live: bool) -> Vec<TurnOutline> {
        for id in self.nodes.ids() {
            let node = &mut self.nodes[id];
            let turn = &mut self.turns[node.turn as usize];
            if node.loss.is_some() && turn.anchor == Anchor::LostAgent {
                node.loss = Some(Loss::Agent);
            } else if node.loss.is_some()
                && !turn.is_complete
                && !(id..node.after).contains(&turn.head)
            {
                node.loss = Some(Loss::Step);
            }
            let awaits_parent = node.loss.is_some() && turn.anchor == Anchor::Nothing;
            turn.is_running |=
                is_live && (awaits_parent || self.trace.span(node.span).is_unfinished());
        }
        for node in self
            .nodes
            .ids()
            .map(|id| &self.nodes[id])
            .filter(|node| node.loss == Some(Loss::Step))
        {
            self.turns[node.turn as usize].is_complete = false;
        }
        for turn in &mut self.turns {
            let lacks_agent = turn.anchor == Anchor::LostAgent;
            turn.is_running |= is_live && lacks_agent;
            turn.is_complete &=
                !lacks_agent && !self.trace.span(self.nodes[turn.head].span).is_unfinished();
        }
        self.turns
    }
}
