//! Every trace that is held, as its turns. They have its id and its graph.

use std::sync::Arc;

use foldhash::HashMap;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::base::digest;
use crate::conversation::{Turn, Turns};
use crate::ingest::format::TraceId;

/// With the digest of its trace's id, which spares a visit to it.
type FirstTurn = (u64, Arc<Turn>);

/// Nearly every trace has one turn, so the others are kept apart and the large table stays small.
#[derive(Default)]
pub struct TraceTable {
    first_turns: HashTable<FirstTurn>,
    later_turns: HashMap<TraceId, Vec<Arc<Turn>>>,
}

fn is_of(id: TraceId) -> impl Fn(&FirstTurn) -> bool {
    move |(known, turn)| *known == digest(id) && turn.trace.id == id
}

impl TraceTable {
    pub fn len(&self) -> usize {
        self.first_turns.len()
    }

    pub fn first_turn(&self, id: TraceId) -> Option<&Arc<Turn>> {
        let (_, turn) = self.first_turns.find(digest(id), is_of(id))?;
        Some(turn)
    }

    pub fn first_turns(&self) -> impl Iterator<Item = &Arc<Turn>> + Clone {
        self.first_turns.iter().map(|(_, turn)| turn)
    }

    /// All the turns of a trace, from its first.
    pub fn turns_from<'t>(&'t self, first: &'t Arc<Turn>) -> impl Iterator<Item = &'t Arc<Turn>> {
        let later = self.later_turns.get(&first.trace.id);
        [first].into_iter().chain(later.into_iter().flatten())
    }

    /// Returns the turns that their trace had before.
    pub fn insert(&mut self, turns: &Turns) -> Turns {
        let (first, id) = (turns[0].clone(), turns[0].trace.id);
        let mut old = Turns::new();
        match self
            .first_turns
            .entry(digest(id), is_of(id), |(digest, _)| *digest)
        {
            Entry::Occupied(mut known) => {
                old.push(std::mem::replace(&mut known.get_mut().1, first));
                old.extend(self.later_turns.remove(&id).into_iter().flatten());
            }
            Entry::Vacant(free) => {
                free.insert((digest(id), first));
            }
        }
        if turns.len() > 1 {
            self.later_turns.insert(id, turns[1..].to_vec());
        }
        old
    }

    pub fn remove(&mut self, id: TraceId) -> Option<Turns> {
        let known = self.first_turns.find_entry(digest(id), is_of(id)).ok()?;
        let ((_, first), _) = known.remove();
        let later = self.later_turns.remove(&id).into_iter().flatten();
        Some([first].into_iter().chain(later).collect())
    }
}
