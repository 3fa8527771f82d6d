//! The cost view: the keys to group by, a chart over time, and a row for each group.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Offset, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{self, Row, Sparkline, Widget};
use strum::{IntoStaticStr, VariantArray};

use super::frame::{TabStrip, cursor, put};
use crate::answer::Order;
use crate::answer::groups::{Group, Key};
use crate::answer::overview::Spending;
use crate::base::text::{clip, width};
use crate::base::units::{duration, local_time, money, short_count};
use crate::render::text::style::{ACCENT, HEADING, faint, plain, styled};
use crate::render::text::words;
use crate::tui::App;
use crate::tui::arrangement::Pane;
use crate::tui::costs::CostTable;

const BEFORE_TABS: &str = "by";
const NARROWEST_NAME: usize = 8;
const WIDEST_NAME: usize = 44;
/// With fewer lines, there is no chart.
const ROOM_FOR_CHART: u16 = 16;
const CHART_LINES: u16 = 5;
/// From this total, in billionths of a dollar, costs are given to the cent.
const CENTS_SUFFICE: u128 = 1_000_000_000;

/// From left to right.
#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
enum CostColumn {
    Cost,
    Share,
    Tokens,
    Cached,
    Requests,
    Calls,
    Failed,
    P50,
    P95,
    Conversations,
}

impl CostColumn {
    /// Where room is short, the last ones go.
    const BY_WORTH: [Self; 10] = [
        Self::Cost,
        Self::Cached,
        Self::Failed,
        Self::Tokens,
        Self::Requests,
        Self::Calls,
        Self::P95,
        Self::P50,
        Self::Share,
        Self::Conversations,
    ];

    /// With the space before it, and room for the arrow of a sort.
    fn cells(self) -> u16 {
        match self {
            Self::Cost | Self::Requests | Self::Failed => 10,
            Self::Share | Self::Conversations => 15,
            Self::Tokens => 8,
            Self::Cached | Self::Calls | Self::P50 | Self::P95 => 7,
        }
    }

    fn heading(self, order: Order) -> Span<'static> {
        let name = <&str>::from(self);
        match (self, order) {
            (Self::Cost, Order::Cost)
            | (Self::Tokens, Order::Tokens)
            | (Self::Failed, Order::Failures) => styled(format!("↓{name}"), HEADING),
            (Self::Share, _) => plain(""),
            _ => faint(name),
        }
    }

    fn cell(self, table: &CostTable, group: &Group) -> Line<'static> {
        let totals = &group.totals;
        let latency = table.groups.latency_of(group);
        let text = match self {
            Self::Cost if table.totals.nanodollars >= CENTS_SUFFICE => {
                plain(words::short_cost(totals))
            }
            Self::Cost => plain(words::cost(totals)),
            Self::Share => share_bar(totals.nanodollars, table.totals.nanodollars),
            Self::Tokens => figure(totals.tokens()),
            Self::Cached if totals.input_tokens > 0 && totals.cached_tokens == 0 => faint("0%"),
            Self::Cached => plain(words::cache_rate(totals)),
            Self::Requests => figure(totals.llm_calls.into()),
            Self::Calls => figure(totals.tool_calls.into()),
            Self::Failed => return words::failures(totals).into(),
            Self::P50 => plain(latency.p50.map(duration).unwrap_or_default()),
            Self::P95 => plain(latency.p95.map(duration).unwrap_or_default()),
            Self::Conversations => figure(totals.conversations().into()),
        };
        text.into()
    }
}

fn figure(count: u64) -> Span<'static> {
    match count {
        0 => plain(""),
        _ => plain(short_count(count)),
    }
}

fn share_bar(part: u128, whole: u128) -> Span<'static> {
    const CELLS: usize = 8;
    let Some(halves) = (2 * CELLS as u128 * part).checked_div(whole) else {
        return plain("");
    };
    let bar = "━".repeat(halves as usize / 2) + &"╸".repeat(halves as usize % 2);
    let share = words::share(part as u64, whole as u64);
    styled(format!("{share:>4} {bar:CELLS$}"), ACCENT)
}

/// The parts of the main pane.
pub struct Areas {
    keys: Rect,
    chart: Rect,
    heading: Rect,
    pub rows: Rect,
}

impl Areas {
    pub fn of(app: &App) -> Self {
        let area = app.layout.text(Pane::Main);
        let chart = if app.costs.has_chart && area.height >= ROOM_FOR_CHART {
            CHART_LINES
        } else {
            0
        };
        let heights = [Length(chart), Length(2), Length(1), Fill(1)];
        let [chart, keys, heading, rows] = Layout::vertical(heights).areas(area);
        Self {
            keys,
            chart,
            heading,
            rows,
        }
    }
}

pub fn tabs(app: &App) -> TabStrip<Key> {
    let [_, line] =
        Layout::horizontal([Length(BEFORE_TABS.len() as u16), Fill(1)]).areas(Areas::of(app).keys);
    let names = app
        .costs
        .keys()
        .into_iter()
        .map(|key| (clip(&key.to_string(), WIDEST_NAME), key));
    TabStrip::new(line, names, app.costs.key.clone())
}

pub fn draw(app: &App, buffer: &mut Buffer) {
    let areas = Areas::of(app);
    put(buffer, areas.keys, vec![faint(BEFORE_TABS)], Vec::new());
    tabs(app).draw(buffer);
    let Some(table) = app.costs.table() else {
        return put(buffer, areas.heading, vec![faint("…")], Vec::new());
    };
    if let Some(spending) = &table.spending {
        draw_chart(spending, buffer, areas.chart);
    }
    draw_groups(app, table, buffer, areas.heading.union(areas.rows));
    if let Some(line) = areas.rows.rows().nth(app.costs.window.cursor_line) {
        cursor(buffer, line, app.has_keys(Pane::Main));
    }
}

/// The group with no value is named for what is in it.
fn name_of(group: &Group, key: &Key) -> Span<'static> {
    let totals = &group.totals;
    match (&group.key[0], key) {
        (Some(value), _) => plain(value),
        (None, Key::Model) if totals.llm_calls == 0 && totals.tool_calls > 0 => {
            faint("(tool calls)")
        }
        (None, Key::Model) if totals.llm_calls == 0 => faint("(other spans)"),
        (None, Key::Tool) if totals.llm_calls > 0 => faint("(model requests)"),
        (None, Key::Attribute(_)) => faint("(not set)"),
        (None, key) => faint(format!("(no {key})")),
    }
}

fn draw_groups(app: &App, table: &CostTable, buffer: &mut Buffer, area: Rect) {
    let name_of = |group| name_of(group, &table.groups.keys[0]);
    let visible = app.costs.window.rows.iter();
    let groups: Vec<_> = visible
        .filter_map(|at| table.groups.groups.get(*at))
        .collect();
    let longest = groups
        .iter()
        .map(|group| width(&name_of(*group).content))
        .max();
    let name_cells = longest
        .unwrap_or(0)
        .clamp(NARROWEST_NAME, WIDEST_NAME)
        .min(usize::from(area.width) / 2);
    let columns = columns_within(area.width - name_cells as u16);

    let row = |name: Span<'static>, cell: &dyn Fn(CostColumn) -> Line<'static>| {
        let name = Line::from(styled(clip(&name.content, name_cells), name.style));
        let figures = columns.iter().map(|column| cell(*column).right_aligned());
        Row::new(std::iter::once(name).chain(figures))
    };
    let rows = groups
        .iter()
        .map(|group| row(name_of(*group), &|column| column.cell(table, group)));
    let widths =
        std::iter::once(name_cells as u16).chain(columns.iter().map(|column| column.cells()));
    widgets::Table::new(rows, widths)
        .header(row(plain(""), &|column| {
            column.heading(app.costs.order).into()
        }))
        .column_spacing(0)
        .render(area, buffer);
}

fn columns_within(mut room: u16) -> Vec<CostColumn> {
    let mut fitting = Vec::new();
    for column in CostColumn::BY_WORTH {
        let Some(left) = room.checked_sub(column.cells()) else {
            break;
        };
        room = left;
        fitting.push(column);
    }
    let all = CostColumn::VARIANTS.iter().copied();
    all.filter(|column| fitting.contains(column)).collect()
}

fn draw_chart(spending: &Spending, buffer: &mut Buffer, area: Rect) {
    if area.is_empty() {
        return;
    }
    let periods = spending.in_periods(area.width.into());
    let peak = periods.iter().copied().max().unwrap_or(0);
    let bars = Rect {
        height: area.height - 2,
        ..area
    };
    // What is small beside the peak still shows.
    let lowest = peak.div_ceil(8 * u128::from(bars.height));
    let heights = periods.iter().map(|&spent| {
        if spent == 0 {
            0
        } else {
            spent.max(lowest) as u64
        }
    });
    Sparkline::default()
        .data(heights)
        .style(ACCENT)
        .render(bars, buffer);

    let axis = area.offset(Offset::new(0, bars.height.into()));
    let [from, to] = axis_ends(spending).map(faint);
    let most = if spending.is_priced {
        money(peak)
    } else {
        format!("{} tokens", short_count(peak as u64))
    };
    let period = duration((spending.to - spending.from) / u64::from(area.width));
    let caption = faint(format!("each bar is {period}; the tallest is {most}"));
    if from.width() + caption.width() + to.width() + 4 <= area.width.into() {
        caption.into_centered_line().render(axis, buffer);
    }
    put(buffer, axis, vec![from], vec![to]);
}

/// The first time and the last, as finely as it takes to tell them apart.
fn axis_ends(spending: &Spending) -> [String; 2] {
    let written_as = |pattern| [spending.from, spending.to].map(|time| local_time(time, pattern));
    let mut coarse = ["%b %-d %R", "%b %-d %T"].into_iter().map(written_as);
    let distinct = coarse.find(|[from, to]| from != to);
    distinct.unwrap_or_else(|| written_as("%T%.6f"))
}
