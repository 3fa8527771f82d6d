//! Finds the *units* that turns are made of: each outermost piece of work, with all that is below it.

use smallvec::SmallVec;

use super::NodeId;
use super::identity::{IdCandidate, IdSource, TurnIdentity};
use super::preorder::Nodes;
use crate::dialect::{Flags, Kind, Ordinal};

/// An outermost agent or workflow, or a model or tool span with none above it.
pub(super) struct Unit {
    pub node: NodeId,
    pub is_agent: bool,
    pub root: NodeId,
    /// Its root is a placeholder.
    pub is_lost: bool,
    pub id: Option<IdCandidate>,
    pub ordinal: Option<Ordinal>,
}

/// What a node has of its own, or from the nodes above it.
#[derive(Clone, Copy, Default)]
struct Inherited {
    root: NodeId,
    is_lost: bool,
    id: Option<IdCandidate>,
    ordinal: Option<Ordinal>,
}

struct Finder<'n> {
    nodes: &'n Nodes,
    /// No id in this trace can have a better source.
    best_source: IdSource,
}

/// In preorder.
pub(super) fn find(nodes: &Nodes) -> SmallVec<Unit, 2> {
    let best_source = if nodes.any_is(Flags::CHOSEN_ID) {
        IdSource::Chosen
    } else {
        IdSource::Conversation
    };
    let finder = Finder { nodes, best_source };
    let mut units = SmallVec::new();
    let mut path: SmallVec<(NodeId, Inherited), 4> = SmallVec::new();
    let mut agreements = None;
    let mut id = 0;
    while id < nodes.ids().end {
        let node = &nodes[id];
        while path
            .last()
            .is_some_and(|(above, _)| nodes[*above].after <= id)
        {
            path.pop();
        }
        let mut inherited = match path.last() {
            Some((_, above)) => *above,
            None => Inherited {
                root: id,
                ..Inherited::default()
            },
        };
        inherited.is_lost |= node.kind == Kind::Missing;
        inherited.id = IdCandidate::better(IdCandidate::on(node), inherited.id);
        inherited.ordinal = node.ordinal.or(inherited.ordinal);
        let agreed = match node.kind {
            Kind::Workflow => agreements.get_or_insert_with(|| finder.agreements())[id as usize],
            _ => None,
        };
        if node.makes_turn() || agreed.is_some() {
            units.push(finder.unit(id, inherited, agreed));
            id = node.after;
        } else {
            path.push((id, inherited));
            id += 1;
        }
    }
    units
}

impl Finder<'_> {
    /// `agreed` is what a workflow's agents say.
    fn unit(&self, id: NodeId, inherited: Inherited, agreed: Option<TurnIdentity>) -> Unit {
        let node = &self.nodes[id];
        let is_agent = matches!(node.kind, Kind::Agent | Kind::Workflow);
        let ordinal = if is_agent {
            node.ordinal.or(agreed.and_then(|agreed| agreed.ordinal))
        } else if inherited.is_lost {
            inherited.ordinal.or_else(|| self.ordinal_below(id))
        } else {
            inherited.ordinal
        };
        Unit {
            node: id,
            is_agent,
            root: inherited.root,
            is_lost: inherited.is_lost,
            id: self.best_id(id, inherited.id),
            ordinal,
        }
    }

    /// A sub-agent counts turns of its own.
    fn ordinal_below(&self, top: NodeId) -> Option<Ordinal> {
        let below = self.nodes.subtree(top).map(|id| &self.nodes[id]);
        below
            .filter(|node| node.nearest_agent.is_none() && node.kind != Kind::Agent)
            .find_map(|node| node.ordinal)
    }

    /// For each node with work below it, what the outermost agents there say, if they agree.
    fn agreements(&self) -> Vec<Option<TurnIdentity>> {
        #[derive(Clone, Copy, Default)]
        struct Said {
            identity: Option<TurnIdentity>,
            is_disputed: bool,
        }
        let mut all = vec![Said::default(); self.nodes.ids().len()];
        for id in self.nodes.ids().rev() {
            let node = &self.nodes[id];
            if node.makes_turn() {
                let identity = if node.kind == Kind::Agent && node.nearest_work.is_none() {
                    TurnIdentity::new(self.best_id(id, None), node.ordinal)
                } else {
                    TurnIdentity::default()
                };
                all[id as usize] = Said {
                    identity: Some(identity),
                    is_disputed: false,
                };
            }
            let own = all[id as usize];
            if let (Some(parent), Some(identity)) = (node.parent, own.identity) {
                let above = &mut all[parent as usize];
                let known = above.identity.unwrap_or_default();
                above.is_disputed |= own.is_disputed || !known.agrees_with(identity);
                above.identity = Some(identity.or(known));
            }
        }
        let agreed = |said: Said| {
            if said.is_disputed {
                None
            } else {
                said.identity
            }
        };
        all.into_iter().map(agreed).collect()
    }

    /// The best conversation id on a node, above it, below it or on its resource.
    fn best_id(&self, top: NodeId, inherited: Option<IdCandidate>) -> Option<IdCandidate> {
        let mut best = inherited;
        let mut nested_until = 0;
        for id in self.nodes.subtree(top) {
            if best.is_some_and(|best| best.source <= self.best_source) {
                break;
            }
            let node = &self.nodes[id];
            let is_sub_agent = id != top && node.kind == Kind::Agent && node.nearest_work.is_some();
            let is_nested = is_sub_agent || id < nested_until;
            let own = IdCandidate::on(node).map(|own| if is_nested { own.nested() } else { own });
            best = IdCandidate::better(best, own);
            if is_nested || node.kind == Kind::Tool {
                nested_until = nested_until.max(node.after);
            }
        }
        IdCandidate::better(
            best,
            IdCandidate::on_resource(&self.nodes[top].class.emitter),
        )
    }
}
