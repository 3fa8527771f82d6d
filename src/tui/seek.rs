//! Jumps to the next span of some kind, across turns and conversations. The looking is done in the background.

use std::sync::Arc;

use rayon::prelude::*;

use super::app::{App, Tracking};
use super::arrangement::{Pane, Tab};
use super::jobs::Done;
use super::layout::ScreenLayout;
use super::listing::Listed;
use super::tree::{Selection, Tree};
use super::views::View;
use crate::answer::flags::{self, Direction, Sought, Start};
use crate::answer::place::Place;
use crate::answer::steps::StepRole;
use crate::answer::triage::ProblemKind;
use crate::base::units::count;
use crate::conversation::{Conversation, TurnKey};
use crate::ingest::source::Store;
use crate::rules::RuleId;
use crate::trace::NodeId;

/// Every listed conversation matches, so the next hit is never further than this.
const HITS_AHEAD: usize = 64;

/// What `n` goes to.
#[derive(Clone, Copy, Default)]
enum Repeat {
    #[default]
    Hit,
    Rule(RuleId),
    /// An occurrence of the selected one.
    Problem,
}

/// How far `]` has come. It visits all failures, errors and warnings once, and then the notes.
#[derive(Clone, Copy, Default)]
pub struct SeekRound {
    is_at_notes: bool,
    first: Option<Selection>,
}

#[derive(Default)]
pub struct Seeker {
    repeat: Repeat,
    /// A search was confirmed, and its first hit is to be shown when there is one.
    pub awaits_hit: bool,
    round: SeekRound,
    /// Where `e` last led. From there it goes on to the failure before.
    failure: Option<Selection>,
    /// The span that was sought, if a heading stands for it.
    on_heading: Option<(TurnKey, NodeId)>,
}

impl Seeker {
    pub fn start_over(&mut self) {
        self.round = SeekRound::default();
    }

    /// Where the cursor is, as a place to go on from.
    fn start_in(&self, tree: &Tree) -> Start {
        let node = match (tree.step(), self.on_heading, tree.turn()) {
            (Some(step), ..) => Some(step.node),
            (None, Some((key, node)), Some(turn)) if turn.key() == key => Some(node),
            _ => None,
        };
        Start {
            entry: tree.cursor.entry,
            node,
        }
    }
}

/// What a job found.
pub struct Arrival {
    place: Option<Place>,
    errand: Errand,
}

/// What was looked for.
enum Errand {
    Flag(SeekRound),
    Set,
    Failure {
        otherwise: &'static str,
    },
    Rule(RuleId),
    /// Where no one span is the match, the list's cursor moves by so many rows.
    Hit {
        otherwise_rows: isize,
    },
}

/// The way to go: on from a place in one conversation, through the others, and round to where it began.
struct Route {
    listed: Listed,
    store: Arc<Store>,
    here: Arc<Conversation>,
    /// Unset to look through all of `here` first.
    from: Option<Start>,
    within: Direction,
    through_list: Direction,
    /// So many other conversations are looked at.
    reach: usize,
}

impl Route {
    fn follow(&self, sought: &Sought) -> Option<Place> {
        let look =
            |conversation, from| sought.next_in(conversation, from, self.within, &self.store);
        if let Some(place) = look(&self.here, self.from) {
            return Some(place);
        }
        let others = self.listed.round_from(&self.here, self.through_list);
        let rest: Vec<_> = others.take(self.reach).chain([&self.here]).collect();
        let rest = rest.into_par_iter().by_exponential_blocks();
        rest.find_map_first(|conversation| look(conversation, None))
    }
}

impl SeekRound {
    fn advance(mut self, route: &Route) -> Arrival {
        let of_level = |is_notes| {
            route.follow(if is_notes {
                &Sought::Note
            } else {
                &Sought::Trouble
            })
        };
        let is_forward = route.within == Direction::Forward;
        let mut place = of_level(self.is_at_notes);
        let is_over = place
            .as_ref()
            .is_none_or(|place| is_forward && self.first == Some(selection_of(place)));
        if is_over && let Some(other) = of_level(!self.is_at_notes) {
            place = Some(other);
            self.is_at_notes = !self.is_at_notes;
            self.first = None;
        }
        if !is_forward {
            self.first = None;
        } else if self.first.is_none() {
            self.first = place.as_ref().map(selection_of);
        }
        Arrival {
            place,
            errand: Errand::Flag(self),
        }
    }
}

fn selection_of(place: &Place) -> Selection {
    place.look(|span| Selection::of_span(span, StepRole::Span))
}

impl App {
    fn route(&self, direction: Direction) -> Option<Route> {
        let tree = self.tree.as_ref()?;
        // Straight after opening, the cursor is at the end of a conversation that has not been looked through.
        let is_unread = self.tracking == Tracking::Newest || self.seeker.awaits_hit;
        Some(Route {
            listed: self.listing.listed(&self.data),
            store: self.data.snapshot.store.clone(),
            here: tree.conversation.clone(),
            from: (!is_unread).then(|| self.seeker.start_in(tree)),
            within: direction,
            through_list: direction,
            reach: usize::MAX,
        })
    }

    fn seek(&mut self, route: Route, sought: Sought, errand: Errand) {
        self.jobs.start(&mut self.dialog, move || {
            let place = route.follow(&sought);
            Done::Sought(Arrival { place, errand })
        });
    }

    pub(super) fn seek_flag(&mut self, direction: Direction) {
        let round = self.seeker.round;
        if let Some(route) = self.route(direction) {
            self.jobs.start(&mut self.dialog, move || {
                Done::Sought(round.advance(&route))
            });
        }
    }

    pub(super) fn seek_set(&mut self, direction: Direction) {
        let Some(mut route) = self.route(direction) else {
            return;
        };
        // A set is known by its first call, which need not be the first to start.
        if let Some(Start {
            node: Some(node), ..
        }) = &mut route.from
            && let Some(turn) = self.tree.as_ref().and_then(|tree| tree.turn())
        {
            *node = flags::first_of_set(turn.analysis().node(*node)).unwrap_or(*node);
        }
        self.seek(route, Sought::Set, Errand::Set);
    }

    pub(super) fn seek_latest_failure(&mut self) {
        let Some(mut route) = self.route(Direction::Backward) else {
            return;
        };
        let otherwise = if !self.listing.is_narrowed() {
            "Nothing has failed."
        } else {
            "Nothing has failed in the conversations found."
        };
        let errand = Errand::Failure { otherwise };
        let selection = self.tree.as_ref().and_then(|tree| tree.selection());
        if selection.is_some() && selection == self.seeker.failure {
            // Back in time is up a conversation, but down the list.
            route.through_list = Direction::Forward;
            return self.seek(route, Sought::Failure, errand);
        }
        self.jobs.start(&mut self.dialog, move || {
            let place = flags::latest_failure(route.listed.all().collect(), &route.store);
            Done::Sought(Arrival { place, errand })
        });
    }

    pub(super) fn seek_first_failure(&mut self) {
        let (Some(mut route), Some(tree)) = (self.route(Direction::Forward), &self.tree) else {
            return;
        };
        route.reach = 0;
        route.from = Some(Start {
            entry: tree.cursor.entry,
            node: None,
        });
        let otherwise = "Nothing has failed in this conversation.";
        self.seek(route, Sought::Failure, Errand::Failure { otherwise });
    }

    pub(super) fn seek_rule(&mut self, rule: RuleId) {
        self.seeker.repeat = Repeat::Rule(rule);
        self.seek_again(Direction::Forward);
    }

    pub(super) fn seek_problem(&mut self) {
        self.problems.start_visits();
        self.seeker.repeat = Repeat::Problem;
        self.arrangement.view = View::TURNS;
        self.visit_occurrence(0);
    }

    fn visit_occurrence(&mut self, step: isize) {
        let Some((problem, at)) = self.problems.visit(step) else {
            return;
        };
        if self.arrangement.view != View::TRANSCRIPT {
            self.arrangement.show_tree();
        }
        self.go_to(&problem.occurrences[at], StepRole::Span);
        if problem.kind == ProblemKind::CacheMiss {
            self.arrangement.tab = Tab::Changes;
        }
        self.dialog.say(format!(
            "{} of {} · {} · n next, ! problems",
            count(at as u64 + 1),
            count(problem.occurrences.len() as u64),
            problem.headline
        ));
    }

    pub(super) fn seek_again(&mut self, direction: Direction) {
        let Some(route) = self.route(direction) else {
            return;
        };
        match self.seeker.repeat {
            Repeat::Rule(rule) => self.seek(route, Sought::Rule(rule), Errand::Rule(rule)),
            Repeat::Problem => self.visit_occurrence(direction.sign()),
            Repeat::Hit => self.seek_hit(route),
        }
    }

    fn seek_hit(&mut self, mut route: Route) {
        let found = self.listing.found();
        let filter = found
            .map_or(&self.listing.filter, |found| &found.filter)
            .clone();
        if filter.is_empty() {
            return self.dialog.say("Search with / first.");
        }
        let otherwise_rows = if self.seeker.awaits_hit {
            0
        } else {
            route.within.sign()
        };
        let errand = Errand::Hit { otherwise_rows };
        if !filter.picks_spans() {
            return self.arrive(Arrival {
                place: None,
                errand,
            });
        }
        // Each request repeats the history, so in a transcript a turn is one hit.
        if self.arrangement.view == View::TRANSCRIPT
            && let Some(start) = &mut route.from
        {
            start.node = (route.within == Direction::Forward).then_some(NodeId::MAX);
        }
        route.reach = HITS_AHEAD;
        self.seek(route, Sought::Hit(filter), errand);
    }

    pub(super) fn finish_search(&mut self) {
        if self.seeker.awaits_hit && self.listing.has_answer() {
            self.seeker.repeat = Repeat::Hit;
            self.seek_again(Direction::Forward);
            self.seeker.awaits_hit = false;
        }
    }

    pub(super) fn arrive(&mut self, Arrival { place, errand }: Arrival) {
        let Some(place) = place else {
            return match errand {
                Errand::Flag(_) => self
                    .dialog
                    .say("Nothing has failed, and nothing is flagged."),
                Errand::Set => self.dialog.say("No calls ran in parallel."),
                Errand::Failure { otherwise } => self.dialog.say(otherwise),
                Errand::Rule(_) => self.dialog.say("No listed span has that finding."),
                Errand::Hit { otherwise_rows: 0 } => {}
                Errand::Hit { otherwise_rows } => self.move_in(Pane::Conversations, otherwise_rows),
            };
        };
        let role = match errand {
            Errand::Set => StepRole::Set {
                size: 0,
                is_ordered: false,
            },
            _ => StepRole::Span,
        };
        let stays_in_transcript = self.arrangement.view == View::TRANSCRIPT
            && matches!(errand, Errand::Hit { .. } | Errand::Failure { .. });
        if !stays_in_transcript {
            self.arrangement.show_tree();
        }
        self.go_to(&place, role);
        match errand {
            Errand::Flag(round) => self.seeker.round = round,
            Errand::Failure { .. } => {
                self.seeker.failure = self.tree.as_ref().and_then(|tree| tree.selection());
            }
            Errand::Rule(rule) => self
                .dialog
                .say(format!("n goes to the next {}.", rule.code)),
            Errand::Set | Errand::Hit { .. } => {}
        }
    }

    /// Puts the cursor on a span, which may have been found in an earlier snapshot.
    fn go_to(&mut self, place: &Place, role: StepRole) {
        let Some(conversation) = self.data.snapshot.get(place.conversation).cloned() else {
            return;
        };
        self.hold();
        self.arrangement.focus = Pane::Main;
        self.arrangement.tab = Tab::Summary;
        let layout = ScreenLayout::of(self, self.layout.whole);
        let medium = layout.medium(self.arrangement.view);
        let height = layout.step_rows().height;
        let tree = self.select(conversation);
        tree.set_medium(medium);
        tree.go_to(
            place.look(|span| Selection::of_span(span, role)),
            height.into(),
        );
        let is_on_heading = tree.cursor.row == 0;
        self.seeker.on_heading = is_on_heading.then_some((place.turn.key(), place.node));
    }
}
