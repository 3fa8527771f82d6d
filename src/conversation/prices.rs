//! What counted tokens cost: from the `genai-prices` table, or from the user's own.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, UNIX_EPOCH};

use foldhash::HashMap;
use genai_prices::{Calculator, PriceRequest, UsageKey};
use parking_lot::RwLock;
use serde::Deserialize;

use crate::base::intern::Name;
use crate::base::{Nanos, SECOND};
use crate::dialect::Usage;
use crate::trace::NodeRef;

/// Prices change by the day, and discounts by the half hour.
const PERIOD: Nanos = 1800 * SECOND;

static IS_WARM: AtomicBool = AtomicBool::new(false);

/// Input, output, cache read and cache write. The input includes the other two.
type Counts = [f64; 4];

/// Dollars for a million tokens, as a price file gives them.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Quote {
    input: f64,
    #[serde(default)]
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
}

#[derive(Clone, Copy)]
enum Tariff {
    Unknown,
    /// Dollars for the request, and for one more of each count.
    Linear(f64, Counts),
    /// A tier begins within this range of sizes.
    Tiered,
}

/// A model, its provider, a period, and the magnitude of the input.
type Case = (Name, Option<Name>, Nanos, u32);

#[derive(Clone, Default)]
pub struct Prices {
    is_off: bool,
    quotes: Arc<BTreeMap<String, Quote>>,
    table: Option<Arc<Calculator>>,
    /// The library takes microseconds for a price, so it is asked once for each case.
    tariffs: Arc<RwLock<HashMap<Case, Tariff>>>,
}

impl Prices {
    /// For commands that print no cost, and so need not load the table.
    pub fn off() -> Self {
        Self {
            is_off: true,
            ..Self::default()
        }
    }

    /// The bundled prices under those of a file: TOML with a table for each model, or `genai-prices` JSON.
    pub fn with_file(text: &str) -> anyhow::Result<Self> {
        if let Ok(serde_json::Value::Array(_)) = serde_json::from_str(text) {
            return Ok(Self {
                table: Some(Arc::new(Calculator::from_json(text)?)),
                ..Self::default()
            });
        }
        let quotes: BTreeMap<String, Quote> = toml::from_str(text)?;
        for (model, quote) in &quotes {
            let rates = [
                Some(quote.input),
                Some(quote.output),
                quote.cache_read,
                quote.cache_write,
            ];
            anyhow::ensure!(
                rates
                    .into_iter()
                    .flatten()
                    .all(|rate| (0.0..1e6).contains(&rate)),
                "a price of `{model}` is negative or too large"
            );
        }
        Ok(Self {
            quotes: Arc::new(
                quotes
                    .into_iter()
                    .map(|(model, quote)| (model.to_lowercase(), quote))
                    .collect(),
            ),
            ..Self::default()
        })
    }

    /// The same prices for another thread, which then shares no lock with this one.
    pub fn apart(&self) -> Self {
        Self {
            tariffs: Arc::default(),
            ..self.clone()
        }
    }

    /// Decodes the bundled table, which is worth doing while the input is being parsed.
    pub fn warm_up(&self) {
        if !self.is_off {
            _ = Calculator::bundled();
            IS_WARM.store(true, Relaxed);
        }
    }

    /// Whether [`Prices::cost`] would answer without waiting for [`Prices::warm_up`].
    pub fn is_ready(&self) -> bool {
        self.is_off || IS_WARM.load(Relaxed)
    }

    /// In billionths of a dollar; `None` if the model has no known price.
    pub fn cost(&self, site: NodeRef<'_>) -> Option<u64> {
        self.cost_with(site, site.usage)
    }

    /// What a request would have cost with other counts.
    pub fn cost_with(&self, site: NodeRef<'_>, usage: Usage) -> Option<u64> {
        if self.is_off {
            return None;
        }
        let model = site.shape.model.or_else(|| {
            site.above()
                .filter(|above| above.kind == site.kind)?
                .shape
                .model
        })?;
        let case = (
            model,
            site.shape.provider,
            site.start / PERIOD,
            usage.input.max(1).ilog2(),
        );
        let known = self.tariffs.read().get(&case).copied();
        let tariff = known.unwrap_or_else(|| {
            *self
                .tariffs
                .write()
                .entry(case)
                .or_insert_with(|| self.tariff(case))
        });
        let counts = [
            usage.input,
            usage.output,
            usage.cache_read,
            usage.cache_write,
        ]
        .map(f64::from);
        let dollars = match tariff {
            Tariff::Unknown => None,
            Tariff::Linear(base, rates) => Some(base + dot(rates, counts)),
            Tariff::Tiered => self.dollars(case, counts),
        };
        dollars.map(|dollars| (dollars * 1e9).round() as u64)
    }

    /// Finds the rates at the small end of a case, and sees whether they hold at the large end.
    fn tariff(&self, case: Case) -> Tariff {
        let least = 2f64.powi(case.3 as i32);
        let origin = [least, 0.0, 0.0, 0.0];
        let Some(at_origin) = self.dollars(case, origin) else {
            return Tariff::Unknown;
        };
        let rates: Counts = std::array::from_fn(|at| {
            let mut counts = origin;
            counts[at] += 1.0;
            self.dollars(case, counts)
                .map_or(f64::NAN, |dollars| dollars - at_origin)
        });
        let (base, far) = (
            at_origin - dot(rates, origin),
            [
                2.0 * least,
                1e4,
                (least / 2.0).floor(),
                (least / 4.0).floor(),
            ],
        );
        match self.dollars(case, far) {
            Some(dollars) if (base + dot(rates, far) - dollars).abs() <= 1e-8 * dollars => {
                Tariff::Linear(base, rates)
            }
            _ => Tariff::Tiered,
        }
    }

    fn dollars(&self, (model, provider, period, _): Case, counts: Counts) -> Option<f64> {
        // A response names its model with a date, which a price file need not.
        let lower = model.to_lowercase();
        let is_it = |name: &str| {
            lower.strip_prefix(name).is_some_and(|rest| {
                rest.is_empty() || rest.starts_with("-20") || rest.starts_with(['@', ':'])
            })
        };
        if let Some((_, quote)) = self.quotes.iter().rfind(|(name, _)| is_it(name)) {
            let [read, write] = [quote.cache_read, quote.cache_write]
                .map(|rate| rate.map_or(0.0, |rate| rate - quote.input));
            return Some(dot([quote.input, quote.output, read, write], counts) / 1e6);
        }
        let keys = [
            UsageKey::INPUT_TOKENS,
            UsageKey::OUTPUT_TOKENS,
            UsageKey::CACHE_READ_TOKENS,
            UsageKey::CACHE_WRITE_TOKENS,
        ];
        let usage = keys
            .into_iter()
            .zip(counts)
            .filter(|(_, count)| *count > 0.0)
            .collect();
        let ask = |table: &Calculator, model, provider: Option<Name>| {
            let mut request = PriceRequest::new(model, &usage);
            if period > 0 {
                request =
                    request.with_timestamp(UNIX_EPOCH + Duration::from_nanos(period * PERIOD));
            }
            if let Some(provider) = provider {
                request = request.with_provider_id(provider.as_str());
            }
            table
                .calculate(&request)
                .ok()
                .map(|price| price.total_price)
        };
        // Gateways and frameworks name themselves as the provider, or put the provider before the model.
        let bare = model.as_str().rsplit('/').next().unwrap_or_default();
        let spellings = [
            (model.as_str(), provider),
            (bare, provider),
            (model.as_str(), None),
            (bare, None),
        ];
        let mut tables = self
            .table
            .as_deref()
            .into_iter()
            .chain([Calculator::bundled()]);
        tables.find_map(|table| {
            spellings
                .into_iter()
                .find_map(|(model, provider)| ask(table, model, provider))
        })
    }
}

fn dot(rates: Counts, counts: Counts) -> f64 {
    rates
        .into_iter()
        .zip(counts)
        .map(|(rate, count)| rate * count)
        .sum()
}
