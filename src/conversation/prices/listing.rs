//! Finds the entry that prices a sale.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use genai_prices::{Calculator, PriceRequest, UsageKey};
use serde::de::IgnoredAny;

use super::quote::{Quote, Quotes};
use super::sale::{Sale, spellings};
use super::tariff::PricedCounts;
use super::{CostSource, bundled};
use crate::base::Nanos;

/// The makers to try when nothing names one and the table cannot tell by the model's name, as for embeddings.
const LIKELY_PROVIDERS: [&str; 2] = ["openai", "google"];
/// The library's names for [`PricedCounts`].
const COUNT_KEYS: [UsageKey; 5] = [
    UsageKey::INPUT_TOKENS,
    UsageKey::OUTPUT_TOKENS,
    UsageKey::CACHE_READ_TOKENS,
    UsageKey::CACHE_WRITE_TOKENS,
    UsageKey::CACHE_WRITE_1H_TOKENS,
];

/// The user's price file, in one of its two forms.
#[derive(Default)]
pub struct OwnPrices {
    quotes: Quotes,
    table: Option<Arc<Calculator>>,
}

impl OwnPrices {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let mut prices = Self::default();
        if serde_json::from_str::<IgnoredAny>(text).is_ok() {
            prices.table = Some(Arc::new(Calculator::from_json(text)?));
        } else {
            prices.quotes = Quotes::parse(text)?;
        }
        Ok(prices)
    }
}

pub enum PriceListing {
    Quoted(Quote),
    InTable(TableEntry),
    Local,
}

enum PriceTable {
    Own(Arc<Calculator>),
    Bundled(&'static Calculator),
}

pub struct TableEntry {
    table: PriceTable,
    provider: Option<String>,
    model: &'static str,
    tier: Option<&'static str>,
}

impl PriceListing {
    pub fn find(sale: Sale, own: &OwnPrices) -> Option<Self> {
        if let Some(quote) = sale
            .models()
            .flat_map(spellings)
            .find_map(|model| own.quotes.get(model))
        {
            return Some(Self::Quoted(quote));
        }
        if let Some(entry) = own
            .table
            .as_ref()
            .and_then(|table| TableEntry::find(sale, Some(table)))
        {
            return Some(Self::InTable(entry));
        }
        if sale.is_local() {
            return Some(Self::Local);
        }
        let entry = TableEntry::find(sale, None);
        let listed_as = entry.as_ref().map(|entry| (&entry.provider, entry.model));
        tracing::debug!(?sale, ?listed_as, "looked for a price");
        entry.map(Self::InTable)
    }

    pub fn source(&self) -> CostSource {
        match self {
            Self::InTable(TableEntry {
                table: PriceTable::Bundled(_),
                ..
            }) => CostSource::Table,
            Self::InTable(_) | Self::Quoted(_) => CostSource::Own,
            Self::Local => CostSource::Local,
        }
    }

    /// `extras` are further counts that only a table has rates for. A `time` of 0 is now.
    pub fn dollars(
        &self,
        counts: PricedCounts,
        extras: &[(UsageKey, u32)],
        time: Nanos,
    ) -> Option<f64> {
        match self {
            Self::Quoted(quote) => Some(quote.dollars(counts)),
            Self::InTable(entry) => entry.dollars(counts, extras, time),
            Self::Local => Some(0.0),
        }
    }
}

impl TableEntry {
    fn find(sale: Sale, own_table: Option<&Arc<Calculator>>) -> Option<Self> {
        let directory = match own_table {
            Some(table) => table.as_ref(),
            None => bundled::directory(),
        };
        let at_url = sale
            .url()
            .and_then(|url| directory.find_provider(None, Some(&url)).ok().flatten());
        for model in sale.models() {
            let mut providers = Vec::new();
            providers.extend(at_url.map(|provider| Some(provider.id())));
            providers.extend(sale.providers(model).into_iter().map(Some));
            providers.push(None);
            providers.extend(LIKELY_PROVIDERS.map(Some));
            for provider in providers {
                for model in spellings(model) {
                    let table = match own_table {
                        Some(table) => PriceTable::Own(table.clone()),
                        None if let Some(table) = bundled::table_for(provider, model) => {
                            PriceTable::Bundled(table)
                        }
                        None => continue,
                    };
                    let entry = Self {
                        table,
                        provider: provider.map(String::from),
                        model,
                        tier: sale.tier.map(|tier| tier.as_str()),
                    };
                    if entry.dollars([1.0, 0.0, 0.0, 0.0, 0.0], &[], 0).is_some() {
                        return Some(entry);
                    }
                }
            }
        }
        None
    }

    fn dollars(
        &self,
        counts: PricedCounts,
        extras: &[(UsageKey, u32)],
        time: Nanos,
    ) -> Option<f64> {
        let extras = extras
            .iter()
            .map(|(key, count)| (key.clone(), f64::from(*count)));
        let counts = COUNT_KEYS.into_iter().zip(counts).chain(extras);
        let usage = counts.filter(|(_, count)| *count > 0.0).collect();
        let mut request = PriceRequest::new(self.model, &usage);
        request.provider_id = self.provider.as_deref();
        if time > 0 {
            request = request.with_timestamp(UNIX_EPOCH + Duration::from_nanos(time));
        }
        request = match self.tier {
            Some("batch") => request.with_price_context("processing", "batch"),
            // OpenAI sells speed as a tier, and Anthropic as a mode.
            Some(tier) => request
                .with_price_context("service_tier", tier)
                .with_price_context("speed", tier),
            None => request,
        };
        let table = match &self.table {
            PriceTable::Own(table) => table.as_ref(),
            PriceTable::Bundled(table) => table,
        };
        table
            .calculate(&request)
            .ok()
            .map(|price| price.total_price)
    }
}
