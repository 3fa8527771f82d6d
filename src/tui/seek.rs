//! Jumps to the next span of some kind, across turns and conversations.

use std::sync::Arc;

use super::app::{App, Pane, Tab};
use super::chores::Done;
use super::tree::Selection;
use super::views::View;
use crate::answer::flags::{self, Spot, nodes_where};
use crate::answer::steps::Role;
use crate::conversation::{Conversation, Turn, TurnKey};
use crate::rules::{FindingKey, RuleId, Severity};
use crate::trace::NodeId;

/// Every listed conversation matches, so the next hit is never further than this.
const HITS_AHEAD: usize = 64;

#[derive(Default)]
pub struct Seeker {
    /// What `n` looks for, if not the search's hits.
    rule: Option<RuleId>,
    /// Errors and warnings have all been visited, so it is the notes' turn.
    is_at_notes: bool,
    /// Where this round of flags began.
    first: Option<Selection>,
    /// The span that was sought, if a heading stands for it.
    on_heading: Option<(TurnKey, NodeId)>,
    /// A search was confirmed, and its first hit is to be shown when there is one.
    pub awaits_hit: bool,
}

impl Seeker {
    pub fn start_over(&mut self) {
        (self.is_at_notes, self.first) = (false, None);
    }
}

/// The way to go: on from a place in one conversation, and then through the others.
struct Route<Others> {
    here: Arc<Conversation>,
    /// An entry of its timeline, and a node there; unset to search all of it.
    after: Option<(usize, Option<NodeId>)>,
    others: Others,
    backwards: bool,
}

impl<Others: Iterator<Item = Arc<Conversation>>> Route<Others> {
    /// `nodes_in` gives a way to list each turn's wanted spans, or `None` for a conversation that has none.
    fn follow<F: Fn(&Arc<Turn>) -> Vec<NodeId>>(
        mut self,
        nodes_in: impl Fn(&Conversation) -> Option<F>,
    ) -> Option<Spot> {
        let backwards = self.backwards;
        let search = |conversation: &Arc<Conversation>, after: Option<(usize, Option<NodeId>)>| {
            let nodes_of = nodes_in(conversation)?;
            let timeline = conversation.timeline();
            let mut turns = timeline
                .iter()
                .enumerate()
                .filter_map(|(at, entry)| Some((at, entry.turn.as_ref()?)));
            let in_turn = |(at, turn): (usize, &Arc<Turn>)| {
                let is_beyond = |place| {
                    after.is_none_or(|after| {
                        if backwards {
                            place < after
                        } else {
                            place > after
                        }
                    })
                };
                let could_be = is_beyond((at, Some(if backwards { 0 } else { NodeId::MAX })));
                let nodes = could_be
                    .then(|| nodes_of(turn))?
                    .into_iter()
                    .filter(|node| is_beyond((at, Some(*node))));
                let node = if backwards { nodes.max() } else { nodes.min() }?;
                Some(Spot {
                    conversation: conversation.clone(),
                    turn: turn.clone(),
                    node,
                })
            };
            if backwards {
                turns.rev().find_map(in_turn)
            } else {
                turns.find_map(in_turn)
            }
        };
        search(&self.here, self.after)
            .or_else(|| self.others.find_map(|other| search(&other, None)))
    }
}

impl App {
    fn route(
        &self,
        backwards: bool,
        from: Option<NodeId>,
    ) -> Option<Route<impl Iterator<Item = Arc<Conversation>>>> {
        let (tree, all) = (self.tree.as_ref()?, self.listing.all(&self.snapshot));
        let from_the_start: Box<dyn Iterator<Item = _>> =
            if backwards { Box::new(all.rev()) } else { all };
        let others = self
            .listing
            .beyond(&self.snapshot, &tree.conversation, backwards)
            .chain(from_the_start)
            .cloned();
        // Straight after opening, the cursor is at the end of a conversation that has not been looked through.
        let after = Some((tree.cursor.entry, from))
            .filter(|_| !self.is_following && !self.seeker.awaits_hit);
        Some(Route {
            here: tree.conversation.clone(),
            after,
            others,
            backwards,
        })
    }

    fn cursor_node(&self) -> Option<NodeId> {
        let tree = self.tree.as_ref()?;
        tree.step().map(|step| step.node).or(self
            .seeker
            .on_heading
            .filter(|(turn, _)| tree.turn().is_some_and(|own| own.key() == *turn))
            .map(|(_, node)| node))
    }

    fn seek_marks(&self, backwards: bool, is_wanted: &dyn Fn(FindingKey) -> bool) -> Option<Spot> {
        self.route(backwards, self.cursor_node())?
            .follow(|conversation| {
                (conversation.tally.count(is_wanted) > 0)
                    .then(|| flags::flagged(conversation, is_wanted))
            })
    }

    fn arrive(&mut self, spot: Option<Spot>, wants_set: bool, otherwise: &str) {
        let Some(Spot {
            conversation,
            turn,
            node,
        }) = spot
        else {
            return self.message = Some(otherwise.into());
        };
        self.hold();
        let height = self.layout.tree_height(self.view);
        self.select(conversation)
            .go_to(&turn, node, wants_set, height);
        self.seeker.on_heading = Some((turn.key(), node))
            .filter(|_| self.tree.as_ref().is_some_and(|tree| tree.cursor.row == 0));
        (self.focus, self.tab, self.document.top) = (Pane::Main, Tab::Summary, None);
        self.show_tree();
    }

    pub(super) fn seek_flag(&mut self, backwards: bool) {
        let of_level = |app: &Self, notes: bool| {
            app.seek_marks(backwards, &|mark| {
                (mark.severity == Severity::Note) == notes
            })
        };
        let place = |spot: &Spot| {
            spot.with_site(|site| Selection {
                trace: spot.turn.trace.id,
                span: site.span().id,
                role: None,
            })
        };
        let mut found = of_level(self, self.seeker.is_at_notes);
        let is_round_over = found
            .as_ref()
            .is_none_or(|spot| !backwards && self.seeker.first == Some(place(spot)));
        if let Some(other) = is_round_over
            .then(|| of_level(self, !self.seeker.is_at_notes))
            .flatten()
        {
            (found, self.seeker.is_at_notes, self.seeker.first) =
                (Some(other), !self.seeker.is_at_notes, None);
        }
        self.seeker.first = if backwards {
            None
        } else {
            self.seeker.first.or(found.as_ref().map(place))
        };
        self.arrive(found, false, "Nothing is flagged.");
    }

    pub(super) fn seek_set(&mut self, backwards: bool) {
        let sets_of = |turn: &Arc<Turn>| {
            let steps = if turn.tally().tool_calls > 1 {
                crate::answer::steps::of(&turn.analysis(), turn.index)
            } else {
                Vec::new()
            };
            steps
                .into_iter()
                .filter(|step| matches!(step.role, Role::Set { .. }))
                .map(|step| step.node)
                .collect()
        };
        // A set is known by its first call, which need not be the first to start.
        let from = self.tree.as_ref().and_then(|tree| {
            let (node, analysis) = (tree.step()?.node, tree.turn()?.analysis());
            Some(analysis.site(node).tool_call().map_or(node, |call| {
                analysis.calls_in(analysis.set_of(call))[0].node
            }))
        });
        let found = self.route(backwards, from).and_then(|route| {
            route.follow(|conversation| (conversation.tally.tool_calls > 1).then_some(sets_of))
        });
        self.arrive(found, true, "No calls ran in parallel.");
    }

    pub(super) fn seek_failure(&mut self) {
        let mut listed: Vec<_> = self
            .listing
            .all(&self.snapshot)
            .filter(|conversation| conversation.tally.failures > 0)
            .collect();
        let otherwise = if self.listing.filter.is_empty() {
            "Nothing has failed."
        } else {
            "Nothing has failed in the conversations found."
        };
        self.arrive(flags::latest_failure(&mut listed), false, otherwise);
    }

    pub(super) fn seek_rule(&mut self, rule: RuleId) {
        self.seeker.rule = Some(rule);
        self.seek_again(false);
        self.message
            .get_or_insert_with(|| format!("n goes to the next {}.", rule.code));
    }

    pub(super) fn seek_again(&mut self, backwards: bool) {
        if let Some(rule) = self.seeker.rule {
            return self.arrive(
                self.seek_marks(backwards, &|mark| mark.rule == rule),
                false,
                "No listed span has that finding.",
            );
        }
        if !self.listing.filter.picks_spans() {
            return self.arrive_at_hit(None, backwards);
        }
        // Each request repeats the history, so in a transcript a turn is one hit.
        let from = if self.view == View::TRANSCRIPT {
            (!backwards).then_some(NodeId::MAX)
        } else {
            self.cursor_node()
        };
        let Some(Route {
            here,
            after,
            others,
            ..
        }) = self.route(backwards, from)
        else {
            return;
        };
        let route = Route {
            here,
            after,
            others: others.take(HITS_AHEAD).collect::<Vec<_>>().into_iter(),
            backwards,
        };
        let (filter, store) = (self.listing.filter.clone(), self.snapshot.store.clone());
        self.start(move || {
            let hits_of = |turn: &Arc<Turn>| nodes_where(turn, |site| filter.is_hit(site, &store));
            Done::Found(route.follow(|_| Some(hits_of)), backwards)
        });
    }

    /// Where no one span is the match, it is the next conversation.
    pub(super) fn arrive_at_hit(&mut self, spot: Option<Spot>, backwards: bool) {
        let (view, is_first) = (self.view, self.seeker.awaits_hit);
        let current = spot.and_then(|spot| {
            Some(Spot {
                conversation: self.snapshot.get(spot.conversation.key)?.clone(),
                ..spot
            })
        });
        if current.is_some() || self.listing.filter.is_empty() {
            self.arrive(current, false, "Search with / first.");
            self.view = if view == View::TRANSCRIPT {
                view
            } else {
                self.view
            };
        } else if !is_first {
            self.move_in(Pane::Conversations, if backwards { -1 } else { 1 });
        }
    }

    pub(super) fn finish_search(&mut self) {
        let has_answer =
            self.listing.task.answer().is_some_and(|found| {
                !found.conversations.is_empty() || !self.listing.task.is_busy()
            });
        if self.seeker.awaits_hit && has_answer {
            self.seeker.rule = None;
            self.seek_again(false);
            self.seeker.awaits_hit = false;
        }
    }
}
