//! Which page the main pane and the inspector show. Pages are written in the background.

use std::hash::Hash;
use std::sync::Arc;

use crossbeam_channel::Sender;

use super::app::{App, Pane, Tab};
use super::task::{Progress, Task, Ticket};
use crate::answer::content::Content;
use crate::answer::steps::Role;
use crate::answer::{Detail, transcript};
use crate::base::digest;
use crate::base::text::clip;
use crate::conversation::{Conversation, Entry, Prices, Turn};
use crate::engine::{Phase, Snapshot};
use crate::render::text::style::{WARNING, faint, plain, styled};
use crate::render::text::{self as view, Page};
use crate::rules::{Finding, RuleId};
use crate::trace::NodeId;

/// A longer value is cut on the screen.
const VALUE_LIMIT: usize = 40_000;
/// So many occurrences of a finding are listed.
const OCCURRENCES: usize = 200;

/// A page, and how far down it the reader is.
pub struct Reading {
    pub task: Task<Page>,
    /// Unset until a new page has come and been put in its place.
    pub top: Option<usize>,
    subject: u64,
}

impl Reading {
    pub fn new(wake: Sender<()>) -> Self {
        Self {
            task: Task::new(wake),
            top: None,
            subject: 0,
        }
    }

    fn ask(&mut self, wanted: Option<Wanted>, width: u16) {
        let Some(Wanted {
            subject,
            version,
            write,
        }) = wanted.filter(|_| width > 0)
        else {
            return self.task.cancel();
        };
        if std::mem::replace(&mut self.subject, subject) != subject {
            self.top = None;
        }
        self.task.ask(
            Ticket {
                subject,
                version: digest((version, width)),
            },
            || {
                move |_: &Progress<'_, Page>| {
                    let mut page = Page::new(width.into());
                    page.value_limit = Some(VALUE_LIMIT);
                    write(&mut page);
                    page
                }
            },
        );
        self.task.poll();
    }
}

/// A page that is yet to be written. Making one of these costs next to nothing.
pub struct Wanted {
    subject: u64,
    version: u64,
    pub write: Box<dyn FnOnce(&mut Page) + Send>,
}

pub fn wanted(
    subject: impl Hash,
    version: u64,
    write: impl FnOnce(&mut Page) + Send + 'static,
) -> Option<Wanted> {
    Some(Wanted {
        subject: digest(subject),
        version,
        write: Box::new(write),
    })
}

/// Differs for each state of a conversation.
pub fn state_of(conversation: &Arc<Conversation>) -> u64 {
    digest((Arc::as_ptr(conversation), conversation.tally.spans))
}

impl App {
    pub(super) fn ask_for_pages(&mut self) {
        self.document
            .ask(self.document_page(), self.layout.text(Pane::Main).width);
        self.inspector.ask(
            self.inspector_page(),
            self.layout.text(Pane::Inspector).width,
        );
        self.ask_for_questions();
    }

    pub(super) fn document_page(&self) -> Option<Wanted> {
        let (snapshot, version) = (self.snapshot.clone(), self.version);
        if let Some(rule) = self.rule.filter(|_| self.explains_rule()) {
            return wanted(rule, version, move |page| {
                occurrences(page, rule, &snapshot)
            });
        }
        match (self.view.page)(self) {
            None if self.tree.is_none() => {
                let (advice, query) = (self.source.advice.clone(), self.listing.query.clone());
                let is_searching = self.listing.task.is_busy();
                wanted(
                    &self.listing.query,
                    digest((version, is_searching)),
                    move |page| nothing(page, &snapshot, &advice, &query, is_searching),
                )
            }
            page => page,
        }
    }

    /// The span that the inspector is about. A heading stands for the turn's agent, or for its last request.
    pub(super) fn inspected(&self) -> Option<(Arc<Turn>, NodeId)> {
        let tree = self.tree.as_ref()?;
        let (turn, step) = (tree.turn()?, tree.step());
        let analysis = turn.analysis();
        let last_attempt =
            |node| Some(analysis.last_attempt(analysis.site(node).tool_call()?).node);
        let of_step = step.map(|step| {
            last_attempt(step.node)
                .filter(|_| step.role == Role::Call)
                .unwrap_or(step.node)
        });
        let last_request = || transcript::last_request(&analysis, turn.index).map(|site| site.id);
        Some((
            turn.clone(),
            of_step
                .or_else(|| (self.tab == Tab::Messages).then(last_request)?)
                .unwrap_or(analysis.turns[turn.index as usize].head),
        ))
    }

    pub(super) fn inspector_page(&self) -> Option<Wanted> {
        let tree = self.tree.as_ref()?;
        let (conversation, tab, step) = (tree.conversation.clone(), self.tab, tree.step());
        let (snapshot, prices, version) = (
            self.snapshot.clone(),
            self.prices.clone(),
            state_of(&conversation),
        );
        let Some((turn, node)) = self.inspected().filter(|_| !self.inspects_conversation()) else {
            return wanted(conversation.key, version, move |page| {
                view::summary::conversation(page, &conversation)
            });
        };
        let entry = tree.timeline.get(tree.cursor.entry)?.clone();
        wanted((tree.selection(), tab), version, move |page| {
            let (analysis, store) = (turn.analysis(), &*snapshot.store);
            let site = analysis.site(node);
            let nodes = [node, step.map_or(node, |step| step.node)];
            let is_here =
                |node: NodeId| nodes.contains(&node) || step.is_none() && tab == Tab::Summary;
            let findings = findings_of(&conversation, &turn, is_here);
            let written = match (tab, step.map(|step| step.role)) {
                (Tab::Summary, None) => {
                    return turn_summary(page, &entry, &turn, &findings, &snapshot, &prices);
                }
                (Tab::Summary, Some(Role::Set { is_ordered, .. })) => {
                    return view::span::sibling_set(page, is_ordered);
                }
                (Tab::Summary, _) => {
                    let question = site
                        .is_failure()
                        .then(|| transcript::question(&turn, store))
                        .flatten();
                    return view::span::summary(
                        page,
                        site,
                        &findings,
                        question.as_deref(),
                        store,
                        &prices,
                    );
                }
                (Tab::Messages, _) => {
                    Content::of(site, store).map(|content| view::content::whole(page, &content))
                }
                (Tab::Attributes, _) => Detail::of(site, store)
                    .map(|detail| view::span::attributes(page, site, &detail, &findings)),
                (Tab::Raw, _) => Detail::of(site, store)
                    .map(|detail| view::span::raw(page, site, &detail, store)),
            };
            written.unwrap_or_else(|gone| page.wrapped([styled(gone, WARNING)]));
        })
    }

    pub(super) fn inspects_conversation(&self) -> bool {
        self.focus == Pane::Conversations && self.tab == Tab::Summary
    }

    fn ask_for_questions(&mut self) {
        let Some(tree) = self.tree.as_ref().filter(|_| self.shows_tree()) else {
            return self.questions.cancel();
        };
        let reach = usize::from(self.layout.text(Pane::Main).height);
        let visible = [true, false]
            .into_iter()
            .flat_map(|backwards| tree.walk(tree.cursor, backwards).take(reach))
            .chain([tree.cursor]);
        let turns: Vec<_> = visible
            .filter(|position| position.row == 0)
            .filter_map(|position| tree.timeline.get(position.entry)?.turn.clone())
            .collect();
        let size = |turn: &Turn| turn.trace.len() + turn.trace.log_count();
        let version = turns
            .iter()
            .map(|turn| digest((turn.key(), size(turn))))
            .fold(0, u64::wrapping_add);
        let (known, store) = (
            self.questions.latest().cloned().unwrap_or_default(),
            self.snapshot.store.clone(),
        );
        self.questions.ask(
            Ticket {
                subject: 1,
                version,
            },
            || {
                move |_: &Progress<'_, _>| {
                    let question = |turn: &Arc<Turn>| {
                        let before = known
                            .get(&turn.key())
                            .filter(|(then, _)| *then == size(turn))
                            .cloned();
                        (
                            turn.key(),
                            before.unwrap_or_else(|| {
                                (
                                    size(turn),
                                    transcript::question(turn, &store).map(|text| clip(&text, 300)),
                                )
                            }),
                        )
                    };
                    Arc::new(turns.iter().map(question).collect())
                }
            },
        );
        self.questions.poll();
    }
}

/// The conversations that the list shows.
pub struct Listed {
    pub version: u64,
    snapshot: Arc<Snapshot>,
    found: Option<Arc<[Arc<Conversation>]>>,
}

impl Listed {
    pub fn of(app: &App) -> Self {
        let found = app.listing.found().map(|found| found.conversations.clone());
        let version = digest((
            app.version,
            app.listing.task.edition(),
            found.as_ref().map(|found| found.len()),
        ));
        Self {
            version,
            snapshot: app.snapshot.clone(),
            found,
        }
    }

    pub fn turns(&self) -> Vec<&Arc<Turn>> {
        let all = || self.snapshot.newest_first().collect();
        let conversations: Vec<_> = self
            .found
            .as_ref()
            .map_or_else(all, |found| found.iter().collect());
        conversations
            .into_iter()
            .flat_map(|conversation| &conversation.turns)
            .collect()
    }
}

/// The worst first.
fn findings_of(
    conversation: &Conversation,
    turn: &Arc<Turn>,
    is_here: impl Fn(NodeId) -> bool,
) -> Vec<Finding> {
    let mut findings = Finding::all_of(turn, &conversation.findings_between(|_| true));
    findings.retain(|found| found.node().is_some_and(&is_here));
    findings.sort_by_key(|found| (std::cmp::Reverse(found.mark.severity), found.mark.rule));
    findings.dedup_by_key(|found| found.mark.rule);
    findings
}

fn turn_summary(
    page: &mut Page,
    entry: &Entry,
    turn: &Turn,
    findings: &[Finding],
    snapshot: &Snapshot,
    prices: &Prices,
) {
    let (analysis, store) = (turn.analysis(), &*snapshot.store);
    let head = analysis.site(analysis.turns[turn.index as usize].head);
    let said = [
        transcript::question(turn, store),
        transcript::answer(turn, store).ok().flatten(),
    ];
    let error = head
        .is_failure()
        .then(|| Detail::of(head, store).ok()?.error())
        .flatten();
    view::span::turn(page, entry, head, said, error, findings, prices);
}

fn occurrences(page: &mut Page, rule: RuleId, snapshot: &Snapshot) {
    view::finding::explain(page, &rule);
    page.heading("Where");
    let having = snapshot
        .newest_first()
        .filter(|conversation| conversation.tally.count(|mark| mark.rule == rule) > 0);
    let found = having.flat_map(|conversation| {
        conversation
            .findings(move |mark| mark.rule == rule)
            .map(move |finding| (conversation.key, finding))
    });
    for (key, finding) in found.take(OCCURRENCES) {
        page.prose(
            faint(format!("{}  ", clip(&key.to_string(), 16))),
            &finding.message(),
        );
    }
}

fn nothing(page: &mut Page, snapshot: &Snapshot, advice: &str, query: &str, is_searching: bool) {
    if snapshot.newest_first().next().is_some() {
        let text = if is_searching {
            "Searching…".into()
        } else {
            format!(
                "No conversation matches `{query}`. Esc clears the search, and ? lists its terms."
            )
        };
        return page.paragraph(&text);
    }
    if snapshot.phase == Phase::Loading {
        return page.line([plain("Reading…")]);
    }
    page.heading(if snapshot.phase == Phase::Following {
        "No spans yet"
    } else {
        "No spans"
    });
    view::input::faults(page, &snapshot.input, 5);
    page.gap();
    page.paragraph(advice);
}
