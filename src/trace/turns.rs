//! Divides a trace into turns, and finds each one's conversation and ordinal.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::identity::{IdCandidate, IdSource, TurnIdentity};
use super::preorder::Nodes;
use super::units::{self, Unit};
use super::{Loss, NodeId, Trace};
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::dialect::Ordinal;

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

/// Only units in one place may be one turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum TurnArea {
    /// One cut often leaves several missing parents, so they are all one place.
    UnderMissingParents,
    UnderRoot(NodeId),
}

/// A turn of work that has no agent above it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct AgentlessTurn {
    place: TurnArea,
    start: Nanos,
    /// The end of that work, before any sub-agent joined it.
    end: Nanos,
    index: u32,
}

/// What the outermost agents may join.
#[derive(Default)]
struct OpenTurns {
    /// Sorted.
    agentless: Vec<AgentlessTurn>,
    /// The first agentless turn under each placeholder.
    under_placeholder: HashMap<NodeId, u32>,
    /// By conversation and ordinal.
    numbered: HashMap<(Option<Name>, Ordinal), u32>,
    /// The latest unnumbered agent by its parent and conversation, and by its parent alone.
    last_agent: HashMap<(NodeId, Option<Name>), NodeId>,
}

struct Divider<'t> {
    trace: &'t Trace,
    nodes: &'t mut Nodes,
    is_live: bool,
    turns: Vec<TurnOutline>,
    /// The best conversation id of each turn so far.
    ids: SmallVec<Option<IdCandidate>, 2>,
}

/// Sets each node's turn. While a trace `is_live`, parents that are missing are still to be expected.
pub fn divide(trace: &Trace, nodes: &mut Nodes, is_live: bool) -> Vec<TurnOutline> {
    for id in nodes.ids() {
        nodes[id].turn = UNASSIGNED;
    }
    let mut units = units::find(nodes);
    units.sort_by_key(|unit| (unit.is_agent, nodes[unit.node].start));
    let (work, agents) = units.split_at(units.partition_point(|unit| !unit.is_agent));
    let mut divider = Divider {
        trace,
        nodes,
        is_live,
        turns: Vec::with_capacity(1),
        ids: SmallVec::new(),
    };
    if let [only] = &units[..]
        && only.is_agent
    {
        // The usual trace, which needs no tables.
        let index = divider.open(only.node, Anchor::Agent);
        divider.join(only.node, index, only.id, only.ordinal);
    } else {
        let mut open = divider.group_work(work);
        for unit in agents {
            divider.place_agent(unit, &mut open);
        }
    }
    divider.assign_leftovers();
    divider.name_losses();
    divider.finish()
}

impl Divider<'_> {
    fn open(&mut self, head: NodeId, anchor: Anchor) -> u32 {
        self.turns.push(TurnOutline {
            head,
            anchor,
            conversation: None,
            ordinal: None,
            start: self.nodes[head].start,
            end: self.nodes[head].end,
            is_complete: true,
            is_running: false,
        });
        self.ids.push(None);
        self.turns.len() as u32 - 1
    }

    fn join(&mut self, top: NodeId, index: u32, id: Option<IdCandidate>, ordinal: Option<Ordinal>) {
        for below in self.nodes.subtree(top) {
            self.nodes[below].turn = index;
        }
        self.offer_id(index, id);
        let turn = &mut self.turns[index as usize];
        turn.ordinal = turn.ordinal.or(ordinal);
        turn.start = turn.start.min(self.nodes[top].start);
        turn.end = turn.end.max(self.nodes[top].end);
    }

    fn offer_id(&mut self, index: u32, id: Option<IdCandidate>) {
        let best = IdCandidate::better(self.ids[index as usize], id);
        self.ids[index as usize] = best;
        self.turns[index as usize].conversation = best.map(|id| id.name);
    }

    fn place_of(&self, unit: &Unit) -> TurnArea {
        // Spans with no trace id have nothing in common, unless they name their turn in full.
        let is_related = self.trace.id.is_set() || unit.id.is_some() && unit.ordinal.is_some();
        if unit.is_lost && is_related {
            TurnArea::UnderMissingParents
        } else {
            TurnArea::UnderRoot(unit.root)
        }
    }

    /// Makes turns of the model and tool spans that have no agent above them.
    fn group_work(&mut self, units: &[Unit]) -> OpenTurns {
        let mut open = OpenTurns::default();
        // What the units of each turn have said so far.
        let mut identities: Vec<TurnIdentity> = Vec::new();
        // The latest turn that fits each identity, whole or partial.
        let mut latest: HashMap<(TurnArea, TurnIdentity), u32> = HashMap::default();
        for unit in units {
            let place = self.place_of(unit);
            // Under a root that is there, a number on a model or tool span tends to count model rounds.
            let (anchor, ordinal) = if unit.is_lost {
                (Anchor::LostAgent, unit.ordinal)
            } else {
                (Anchor::Root, None)
            };
            let identity = TurnIdentity::new(unit.id, ordinal);
            let known = [identity, TurnIdentity::default()]
                .into_iter()
                .filter_map(|key| latest.get(&(place, key)).copied())
                .find(|index| identities[*index as usize].agrees_with(identity));
            let index = known.unwrap_or_else(|| {
                let index = self.open(unit.node, anchor);
                let start = self.nodes[unit.node].start;
                identities.push(identity);
                open.agentless.push(AgentlessTurn {
                    place,
                    start,
                    end: start,
                    index,
                });
                index
            });
            let whole = identities[index as usize].or(identity);
            identities[index as usize] = whole;
            let ids_only = TurnIdentity {
                ordinal: None,
                ..whole
            };
            let ordinal_only = TurnIdentity::new(None, whole.ordinal);
            for part in [whole, ids_only, ordinal_only, TurnIdentity::default()] {
                latest.insert((place, part), index);
            }
            if unit.is_lost {
                open.under_placeholder.entry(unit.root).or_insert(index);
            }
            self.join(unit.node, index, unit.id, unit.ordinal);
        }
        for agentless in &mut open.agentless {
            let turn = &self.turns[agentless.index as usize];
            agentless.end = turn.end;
            if let (Anchor::LostAgent, Some(ordinal)) = (turn.anchor, turn.ordinal) {
                open.numbered
                    .insert((turn.conversation, ordinal), agentless.index);
            }
        }
        open.agentless.sort_unstable();
        open
    }

    /// An outermost agent is a sub-agent of agentless work, more of another agent's turn, or a turn.
    fn place_agent(&mut self, unit: &Unit, open: &mut OpenTurns) {
        let conversation = unit.id.map(|id| id.name);
        if let Some(index) = self.calling_turn(unit, open) {
            let own = self.turns[index as usize].conversation;
            let is_same_conversation = own.is_none() || own == conversation;
            let ordinal = if is_same_conversation {
                unit.ordinal
            } else {
                None
            };
            self.join(unit.node, index, unit.id.map(IdCandidate::nested), ordinal);
            return;
        }
        let index = match self.continued_turn(unit, open) {
            Some(index) => index,
            None => self.open(unit.node, Anchor::Agent),
        };
        let turn = &mut self.turns[index as usize];
        if turn.anchor == Anchor::LostAgent {
            // The agent is here after all, so it was a step that got lost.
            turn.head = unit.node;
            turn.anchor = Anchor::Agent;
            turn.is_complete = false;
        }
        self.join(unit.node, index, unit.id, unit.ordinal);
        if let Some(ordinal) = unit.ordinal {
            open.numbered.insert((conversation, ordinal), index);
        } else if let Some(parent) = self.nodes[unit.node].parent {
            open.last_agent.insert((parent, conversation), unit.node);
            open.last_agent.insert((parent, None), unit.node);
        }
    }

    /// The agentless turn of which an agent is a sub-agent.
    fn calling_turn(&self, unit: &Unit, open: &OpenTurns) -> Option<u32> {
        let place = self.place_of(unit);
        let start = self.nodes[unit.node].start;
        let begun = open
            .agentless
            .partition_point(|turn| (turn.place, turn.start) <= (place, start));
        if let Some(latest) = open.agentless[..begun].last()
            && latest.place == place
        {
            let turn = &self.turns[latest.index as usize];
            let is_lost = turn.anchor == Anchor::LostAgent;
            let may_go_on = self.is_live && is_lost && unit.ordinal.is_none();
            let is_other_turn = is_lost
                && turn.conversation == unit.id.map(|id| id.name)
                && turn.ordinal.zip(unit.ordinal).is_some_and(|(a, b)| a != b);
            if (start < latest.end || may_go_on) && !is_other_turn {
                return Some(latest.index);
            }
        }
        match unit.ordinal {
            Some(_) => None,
            None => open.under_placeholder.get(&unit.root).copied(),
        }
    }

    /// The turn that has an agent's ordinal, or that was handed to it.
    fn continued_turn(&self, unit: &Unit, open: &OpenTurns) -> Option<u32> {
        let conversation = unit.id.map(|id| id.name);
        if let Some(ordinal) = unit.ordinal {
            if conversation.is_none() && !self.trace.id.is_set() {
                return None;
            }
            return open.numbered.get(&(conversation, ordinal)).copied();
        }
        let own = &self.nodes[unit.node];
        let last = &self.nodes[*open.last_agent.get(&(own.parent?, conversation))?];
        let is_handoff = last.class.agent_id != own.class.agent_id
            || last.class.agent_name != own.class.agent_name;
        is_handoff.then_some(last.turn)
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
        let is_shared = self.assign_ancestors();
        let mut by_time: SmallVec<(Nanos, u32), 2> =
            self.turns.iter().map(|turn| turn.start).zip(0..).collect();
        by_time.sort_unstable();
        let mut no_turn = None;
        for id in self.nodes.ids() {
            let node = &self.nodes[id];
            if node.turn != UNASSIGNED {
                continue;
            }
            let begun = by_time.partition_point(|(start, _)| *start <= node.start);
            let index = match (node.parent, by_time.get(begun.saturating_sub(1))) {
                (Some(parent), _) if !is_shared[parent as usize] => self.nodes[parent].turn,
                (parent, Some((_, latest))) if parent.is_some() || self.trace.id.is_set() => {
                    *latest
                }
                _ => *no_turn.get_or_insert_with(|| self.open(id, Anchor::Nothing)),
            };
            self.nodes[id].turn = index;
            let turn = &mut self.turns[index as usize];
            if turn.anchor == Anchor::Nothing {
                turn.end = turn.end.max(self.nodes[id].end);
            } else if let Some(own) = IdCandidate::on(&self.nodes[id])
                && (turn.conversation.is_none() || own.source == IdSource::Chosen)
            {
                self.offer_id(index, Some(own));
            }
        }
    }

    /// Returns which nodes have several turns below them.
    fn assign_ancestors(&mut self) -> SmallVec<bool, 32> {
        let mut is_shared: SmallVec<bool, 32> = self.nodes.ids().map(|_| false).collect();
        for id in self.nodes.ids().rev() {
            let turn = self.nodes[id].turn;
            if let Some(parent) = self.nodes[id].parent
                && turn != UNASSIGNED
            {
                let has_other_turn = ![UNASSIGNED, turn].contains(&self.nodes[parent].turn);
                is_shared[parent as usize] |= is_shared[id as usize] || has_other_turn;
                self.nodes[parent].turn = turn;
            }
        }
        is_shared
    }

    /// Says what each missing parent most likely was, now that its turn is known.
    fn name_losses(&mut self) {
        if !self.trace.has_placeholders() {
            return;
        }
        for id in self.nodes.ids() {
            let node = &mut self.nodes[id];
            let turn = &self.turns[node.turn as usize];
            if node.loss.is_none() {
                continue;
            }
            if turn.anchor == Anchor::LostAgent {
                node.loss = Some(Loss::Agent);
            } else if !turn.is_complete && !(id..node.after).contains(&turn.head) {
                node.loss = Some(Loss::Step);
            }
        }
    }

    fn finish(mut self) -> Vec<TurnOutline> {
        for node in self.nodes.iter() {
            let turn = &mut self.turns[node.turn as usize];
            if node.loss == Some(Loss::Step) {
                turn.is_complete = false;
            }
            if self.is_live {
                let awaits_parent = node.loss.is_some() && turn.anchor == Anchor::Nothing;
                turn.is_running |= awaits_parent || self.trace.span(node.span).is_unfinished();
            }
        }
        for turn in &mut self.turns {
            let lacks_agent = turn.anchor == Anchor::LostAgent;
            let is_unfinished = self.trace.span(self.nodes[turn.head].span).is_unfinished();
            if is_unfinished {
                let ends = self.nodes.subtree(turn.head).map(|id| self.nodes[id].end);
                turn.end = ends.fold(turn.end, Nanos::max);
            }
            turn.is_running |= self.is_live && lacks_agent;
            turn.is_complete &= !lacks_agent && !is_unfinished;
        }
        self.turns
    }
}

#[cfg(test)]
mod tests {
    use super::Anchor::{self, Agent, LostAgent, Nothing, Root};
    use crate::trace::sketch;

    fn anchors(sketch: &str) -> Vec<Anchor> {
        sketch::analysis(sketch)
            .turns
            .iter()
            .map(|turn| turn.anchor)
            .collect()
    }

    #[test]
    fn different_agents_under_one_parent_are_a_handoff() {
        let sketch = "
            POST 0-900
              invoke_agent 10-400 agent=a
              invoke_agent 410-800 agent=b";
        assert_eq!(anchors(sketch), [Agent]);
    }

    #[test]
    fn the_same_agent_again_is_another_turn() {
        let sketch = "
            POST 0-900
              invoke_agent 10-400 agent=a
              invoke_agent 410-800 agent=a";
        assert_eq!(anchors(sketch), [Agent, Agent]);
    }

    #[test]
    fn an_agent_between_agentless_work_is_its_sub_agent() {
        let sketch = "
            POST 0-900
              chat 10-100
              invoke_agent 110-400
              chat 410-800";
        assert_eq!(anchors(sketch), [Root]);
    }

    #[test]
    fn an_unnumbered_agent_under_a_lost_one_is_its_sub_agent() {
        let sketch = "
            ?
              chat 10-100
              invoke_agent 110-400";
        assert_eq!(anchors(sketch), [LostAgent]);
    }

    #[test]
    fn a_numbered_agent_under_a_missing_parent_is_a_turn() {
        let sketch = "
            ?
              chat 10-100 turn=1
              invoke_agent 110-400 turn=2";
        assert_eq!(anchors(sketch), [LostAgent, Agent]);
    }

    #[test]
    fn embeddings_alone_are_no_turn() {
        let sketch = "
            POST 0-900
              embeddings 10-100";
        assert_eq!(anchors(sketch), [Nothing]);
    }
}
