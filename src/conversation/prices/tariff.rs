//! A listing's rates for one period and size of request.

use std::sync::Arc;

use genai_prices::UsageKey;

use super::CostSource;
use super::listing::PriceListing;
use super::sale::Sale;
use crate::base::{Nanos, SECOND};
use crate::dialect::{Billing, Usage};
use crate::trace::NodeRef;

/// Prices change by the day, and discounts by the half hour.
const PERIOD: Nanos = 1800 * SECOND;
/// No rate changes below an input of two to this power, so smaller requests share a tariff.
const SMALLEST_MAGNITUDE: u32 = 12;

/// Input, output, cache read, cache write, and the part of that which lasts an hour. The input includes the cache.
pub type PricedCounts = [f64; 5];

/// The requests that one tariff prices.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TariffKey {
    pub sale: Sale,
    period_start: Nanos,
    /// The base-two logarithm of the input.
    magnitude: u32,
}

impl TariffKey {
    #[inline]
    pub fn new(sale: Sale, node: NodeRef<'_>, usage: Usage) -> Self {
        // A sum of requests is no long context, however large it is.
        let context = if node.kind.is_model() { usage.input } else { 0 };
        Self {
            sale,
            period_start: node.start / PERIOD * PERIOD,
            magnitude: context.max(1 << SMALLEST_MAGNITUDE).ilog2(),
        }
    }
}

pub struct Tariff {
    listing: Arc<PriceListing>,
    time: Nanos,
    /// `None` if a dearer rate begins within the case's range of sizes.
    rates: Option<Rates>,
}

/// In dollars.
struct Rates {
    for_request: f64,
    /// For one more of each count.
    for_count: PricedCounts,
}

impl Tariff {
    pub fn new(listing: Arc<PriceListing>, case: TariffKey) -> Self {
        let time = case.period_start;
        let rates = Rates::measure(|counts| listing.dollars(counts, &[], time), case.magnitude);
        Self {
            listing,
            time,
            rates,
        }
    }

    pub fn source(&self) -> CostSource {
        self.listing.source()
    }

    #[inline]
    pub fn dollars(&self, usage: Usage, billing: &Billing) -> Option<f64> {
        let write_1h = billing.cache_write_1h.min(usage.cache_write);
        let counts = [
            usage.input,
            usage.output,
            usage.cache_read,
            usage.cache_write,
            write_1h,
        ]
        .map(f64::from);
        let has_extras = billing.audio_input > 0
            || billing.audio_output > 0
            || billing.image_input > 0
            || billing.image_output > 0
            || billing.web_searches > 0;
        // The library refuses parts that contradict their whole, and the whole still has a price.
        if has_extras
            && let Some(dollars) = self.listing.dollars(counts, &extras(billing), self.time)
        {
            return Some(dollars);
        }
        match &self.rates {
            Some(rates) => Some(rates.dollars(counts)),
            None => self.listing.dollars(counts, &[], self.time),
        }
    }
}

fn extras(billing: &Billing) -> [(UsageKey, u32); 6] {
    [
        (UsageKey::INPUT_AUDIO_TOKENS, billing.audio_input),
        (UsageKey::CACHE_AUDIO_READ_TOKENS, billing.audio_cache_read),
        (UsageKey::OUTPUT_AUDIO_TOKENS, billing.audio_output),
        (UsageKey::INPUT_IMAGE_TOKENS, billing.image_input),
        (UsageKey::OUTPUT_IMAGE_TOKENS, billing.image_output),
        (UsageKey::WEB_SEARCHES, billing.web_searches),
    ]
}

impl Rates {
    /// Finds the rates at the small end of a magnitude, and sees whether they hold at the large end.
    fn measure(price: impl Fn(PricedCounts) -> Option<f64>, magnitude: u32) -> Option<Self> {
        let least = 2f64.powi(magnitude as i32);
        let near = [least, 0.0, 0.0, 1.0, 0.0];
        let near_price = price(near)?;
        let mut for_count = PricedCounts::default();
        for (index, rate) in for_count.iter_mut().enumerate() {
            let mut one_more = near;
            one_more[index] += 1.0;
            *rate = price(one_more)? - near_price;
        }
        let rates = Self {
            for_request: near_price - dot(for_count, near),
            for_count,
        };
        let far = [2.0 * least, 1e4, least / 2.0, least / 4.0, least / 8.0];
        let far_price = price(far)?;
        ((rates.dollars(far) - far_price).abs() <= 1e-8 * far_price).then_some(rates)
    }

    #[inline]
    fn dollars(&self, counts: PricedCounts) -> f64 {
        self.for_request + dot(self.for_count, counts)
    }
}

#[inline]
fn dot(rates: PricedCounts, counts: PricedCounts) -> f64 {
    rates
        .into_iter()
        .zip(counts)
        .map(|(rate, count)| rate * count)
        .sum()
}
