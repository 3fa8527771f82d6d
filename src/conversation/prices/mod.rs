//! What counted tokens cost.
//!
//! A **sale** is what a request says of its price: the model, who served it, and the tier. Its **listing** is the
//! entry that prices it, in the user's file or the bundled `genai-prices` table. A **tariff** is a listing's rates for
//! one period and size of request, kept because the library takes microseconds for each price.

mod bundled;
mod listing;
mod quote;
mod sale;
mod tariff;

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;

use crate::dialect::{Billing, Usage};
use crate::trace::NodeRef;
use listing::{OwnPrices, PriceListing};
use sale::Sale;
use tariff::{Tariff, TariffKey};

/// Which figure a cost is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CostSource {
    /// The user's price file.
    Own,
    /// The bundled table.
    Table,
    /// The emitter's own figure.
    Stated,
    /// A model on the user's own machine, which costs nothing.
    Local,
}

/// Amounts are in billionths of a dollar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    /// The figure that counts.
    pub amount: u64,
    pub source: CostSource,
    /// By the user's prices or the table, if they have the model.
    pub listed: Option<u64>,
    pub stated: Option<u64>,
}

#[derive(Clone, Default)]
pub struct Prices {
    is_off: bool,
    own: Arc<OwnPrices>,
    known: Arc<RwLock<Known>>,
}

#[derive(Default)]
struct Known {
    listings: HashMap<Sale, Option<Arc<PriceListing>>>,
    tariffs: HashMap<TariffKey, Option<Tariff>>,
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
        Ok(Self {
            own: Arc::new(OwnPrices::parse(text)?),
            ..Self::default()
        })
    }

    /// The same prices for another thread, which then shares no lock with this one.
    pub fn apart(&self) -> Self {
        Self {
            known: Arc::default(),
            ..self.clone()
        }
    }

    /// In billionths of a dollar; `None` if the request has no known price.
    pub fn cost(&self, node: NodeRef<'_>) -> Option<u64> {
        self.explain(node).map(|cost| cost.amount)
    }

    /// A request's cost, where that figure is from, and the figure that lost.
    pub fn explain(&self, node: NodeRef<'_>) -> Option<Cost> {
        let billing = node.billing();
        let stated = billing.stated_cost;
        let by_list = self.listed(node, node.usage, &billing);
        // Only the emitter knows the single requests of a sum, and only a gateway knows its own bill.
        let is_stated_better =
            || !node.kind.is_model() || billing.is_cost_billed || sale::is_through_gateway(node);
        let (amount, source) = match (by_list, stated) {
            (Some((_, CostSource::Table)), Some(stated)) if is_stated_better() => {
                (stated, CostSource::Stated)
            }
            (Some(listed), _) => listed,
            (None, Some(stated)) if !self.is_off => (stated, CostSource::Stated),
            (None, _) => return None,
        };
        let listed = by_list.map(|(amount, _)| amount);
        Some(Cost {
            amount,
            source,
            listed,
            stated,
        })
    }

    /// What a request would have cost with other counts, at the listed prices.
    pub fn cost_with(&self, node: NodeRef<'_>, usage: Usage) -> Option<u64> {
        self.listed(node, usage, &node.billing())
            .map(|(amount, _)| amount)
    }

    fn listed(
        &self,
        node: NodeRef<'_>,
        usage: Usage,
        billing: &Billing,
    ) -> Option<(u64, CostSource)> {
        if self.is_off {
            return None;
        }
        let case = TariffKey::new(Sale::of(node)?, node, usage);
        let nanodollars = |tariff: &Option<Tariff>| {
            let tariff = tariff.as_ref()?;
            let dollars = tariff.dollars(usage, billing)?;
            Some(((dollars * 1e9).round() as u64, tariff.source()))
        };
        if let Some(tariff) = self.known.read().tariffs.get(&case) {
            return nanodollars(tariff);
        }
        let Known { listings, tariffs } = &mut *self.known.write();
        let listing = listings
            .entry(case.sale)
            .or_insert_with(|| PriceListing::find(case.sale, &self.own).map(Arc::new));
        let tariff = listing.clone().map(|listing| Tariff::new(listing, case));
        nanodollars(tariffs.entry(case).or_insert(tariff))
    }
}
