//! The cost view's table: the groups of the listed conversations under one key, with a cursor.

use std::sync::Arc;

use super::app::Data;
use super::arrangement::cycle;
use super::scroll::Window;
use super::task::{Task, Ticket, Waker};
use crate::answer::groups::{self, Group, Groups, Key};
use crate::answer::overview::Spending;
use crate::answer::{Order, Totals};
use crate::base::digest;
use crate::conversation::ConversationKey;

/// The keys that have a tab, if they have values.
const USUAL_KEYS: [Key; 8] = [
    Key::Model,
    Key::User,
    Key::Project,
    Key::Tool,
    Key::Agent,
    Key::Day,
    Key::Error,
    Key::Score,
];
const ORDERS: [Order; 3] = [Order::Cost, Order::Tokens, Order::Failures];
/// Which keys have values seldom changes, so that work rests longer than other work.
const REST_FACTOR: u32 = 16;

pub struct CostTable {
    pub groups: Groups,
    /// Of all groups.
    pub totals: Totals,
    pub spending: Option<Spending>,
}

pub struct Costs {
    pub key: Key,
    pub order: Order,
    /// Positions among the groups.
    pub window: Window<usize>,
    cursor: usize,
    /// The table that the cursor is a position in.
    table: Option<Arc<CostTable>>,
    task: Task<Arc<CostTable>>,
    keys_in_use: Task<Vec<Key>>,
    /// As the last table had it, so that the rows do not jump while the next is worked out.
    pub has_chart: bool,
}

impl Costs {
    pub fn new(waker: &Waker) -> Self {
        Self {
            key: Key::Model,
            order: Order::Cost,
            window: Window::default(),
            cursor: 0,
            table: None,
            task: Task::new(waker),
            keys_in_use: Task::resting(waker, REST_FACTOR),
            has_chart: true,
        }
    }

    /// Those with a tab. An attribute that the user named comes first.
    pub fn keys(&self) -> Vec<Key> {
        let mut keys = USUAL_KEYS.to_vec();
        if let Some(in_use) = self.keys_in_use.latest() {
            keys.retain(|key| *key == self.key || in_use.contains(key));
        }
        if !keys.contains(&self.key) {
            keys.insert(0, self.key.clone());
        }
        keys
    }

    pub fn next_key(&mut self, step: isize) {
        self.key = cycle(&self.keys(), &self.key, step);
    }

    pub fn next_order(&mut self) {
        self.order = cycle(&ORDERS, &self.order, 1);
    }

    /// `None` while it is being worked out.
    pub fn table(&self) -> Option<&Arc<CostTable>> {
        self.table.as_ref()
    }

    pub fn is_busy(&self) -> bool {
        self.task.is_busy()
    }

    /// No frame waits for this.
    pub fn is_finding_keys(&self) -> bool {
        self.keys_in_use.is_busy()
    }

    pub fn close(&mut self) {
        self.keys_in_use.poll();
        self.task.cancel();
        self.table = None;
    }

    /// `subject` differs for each choice of conversations.
    pub fn prepare(&mut self, scope: Data, subject: u64) {
        let version = scope.version;
        let snapshot = scope.snapshot.clone();
        self.keys_in_use.ask(Ticket { subject, version }, move |_| {
            groups::keys_in_use(&snapshot, &USUAL_KEYS)
        });
        self.keys_in_use.poll();

        let key = self.key.clone();
        let order = self.order;
        let subject = digest((subject, &key, order));
        if !self.task.is_about(subject) {
            self.table = None;
            self.cursor = 0;
        }
        self.task.ask(Ticket { subject, version }, move |_| {
            Arc::new(CostTable::of(&scope, key, order))
        });
        self.task.poll();
        if let Some(table) = self.task.answer().cloned() {
            self.take(table);
        }
    }

    /// The cursor stays on its group, as the ranking may change under it.
    fn take(&mut self, table: Arc<CostTable>) {
        if self
            .table
            .as_ref()
            .is_some_and(|own| Arc::ptr_eq(own, &table))
        {
            return;
        }
        let selected = self.selected().map(|group| &group.key);
        let mut groups = table.groups.groups.iter();
        self.cursor = groups
            .position(|group| Some(&group.key) == selected)
            .unwrap_or(0);
        self.has_chart = table.spending.is_some();
        self.table = Some(table);
    }

    fn group_count(&self) -> usize {
        self.table().map_or(0, |table| table.groups.groups.len())
    }

    pub fn lay_out(&mut self, height: usize) {
        self.window = Window::around(
            self.cursor,
            self.window.cursor_line,
            (0..self.cursor).rev(),
            self.cursor + 1..self.group_count(),
            height,
            true,
        );
    }

    pub fn move_by(&mut self, rows: isize) {
        let last = self.group_count().saturating_sub(1);
        self.cursor = self.cursor.saturating_add_signed(rows).min(last);
        self.window.move_cursor(rows);
    }

    /// What the conversations of the selected group have in common, in words, and which they are.
    pub fn selected_conversations(&self) -> Option<(String, &[ConversationKey])> {
        let group = self.selected()?;
        let name = match &group.key[0] {
            Some(value) => format!("with {} {value}", self.key),
            None => format!("with no {}", self.key),
        };
        Some((name, &group.conversations))
    }

    fn selected(&self) -> Option<&Group> {
        self.table()?.groups.groups.get(self.cursor)
    }
}

impl CostTable {
    fn of(scope: &Data, key: Key, order: Order) -> Self {
        let is_a_calendar = key == Key::Day && order == Order::Cost;
        let mut groups = Groups::of(&scope.snapshot, &[key], &scope.prices);
        if !is_a_calendar {
            groups.sort(order);
        }
        Self {
            groups,
            totals: Totals::of_snapshot(&scope.snapshot),
            spending: Spending::of(&scope.snapshot),
        }
    }
}
