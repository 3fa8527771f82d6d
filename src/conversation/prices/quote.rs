//! The user's own rates, from a TOML file with a table for each model.

use std::collections::BTreeMap;

use anyhow::ensure;
use serde::Deserialize;

use super::tariff::PricedCounts;

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quote {
    input: f64,
    #[serde(default)]
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    cache_write_1h: Option<f64>,
}

impl Quote {
    /// A part with no rate of its own costs what its whole does.
    pub fn dollars(self, [input, output, read, write, write_1h]: PricedCounts) -> f64 {
        let read_rate = self.cache_read.unwrap_or(self.input);
        let write_rate = self.cache_write.unwrap_or(self.input);
        let write_1h_rate = self.cache_write_1h.unwrap_or(write_rate);
        let millionths = (input - read - write) * self.input
            + output * self.output
            + read * read_rate
            + (write - write_1h) * write_rate
            + write_1h * write_1h_rate;
        millionths / 1e6
    }
}

/// By the model's name in lower case.
#[derive(Default)]
pub struct Quotes(BTreeMap<String, Quote>);

impl Quotes {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let mut quotes = BTreeMap::new();
        for (model, quote) in toml::from_str::<BTreeMap<String, Quote>>(text)? {
            let optional = [quote.cache_read, quote.cache_write, quote.cache_write_1h];
            let mut rates = [quote.input, quote.output]
                .into_iter()
                .chain(optional.into_iter().flatten());
            ensure!(
                rates.all(|rate| (0.0..1e6).contains(&rate)),
                "a price of `{model}` is negative or too large"
            );
            quotes.insert(model.to_lowercase(), quote);
        }
        Ok(Self(quotes))
    }

    /// A response names its model with a date or a version, which a price file need not.
    pub fn get(&self, model: &str) -> Option<Quote> {
        let model = model.to_lowercase();
        let is_it = |name: &str| {
            let rest = model.strip_prefix(name);
            rest.is_some_and(|rest| {
                rest.is_empty() || rest.starts_with("-20") || rest.starts_with(['@', ':'])
            })
        };
        self.0
            .iter()
            .rfind(|(name, _)| is_it(name))
            .map(|(_, quote)| *quote)
    }
}
