//! The price table that comes with `genai-prices`, decoded one provider at a time.
//!
//! Decoding all of it takes several times as long as loading a small file, and most inputs need one provider. So the
//! build divides it into parts. Each is a table in the library's own format, and the library does all the matching.

use std::sync::{LazyLock, OnceLock};

use genai_prices::{Calculator, PriceRequest, Usage};

struct Parts {
    /// Every provider, with one model that matches any name. It tells who serves a request.
    directory: &'static str,
    /// The id of each provider, and all that its prices depend on.
    tables: &'static [(&'static str, &'static str)],
}

/// `None` if the build could not find the table's file.
static PARTS: Option<Parts> = include!(concat!(env!("OUT_DIR"), "/prices.rs"));

/// A table that knows every provider's names and addresses.
pub fn directory() -> &'static Calculator {
    static DIRECTORY: OnceLock<Calculator> = OnceLock::new();
    match &PARTS {
        Some(parts) => DIRECTORY.get_or_init(|| decode(parts.directory)),
        None => Calculator::bundled(),
    }
}

/// A table that prices this model as the whole one would. `None` if no provider is known for it.
pub fn table_for(provider: Option<&str>, model: &str) -> Option<&'static Calculator> {
    static TABLES: LazyLock<Vec<OnceLock<Calculator>>> =
        LazyLock::new(|| directory().providers().map(|_| OnceLock::new()).collect());
    let Some(parts) = &PARTS else {
        return Some(Calculator::bundled());
    };
    let usage = Usage::default();
    let mut request = PriceRequest::new(model, &usage);
    request.provider_id = provider;
    let server = directory().calculate(&request).ok()?.provider_id;
    let index = parts.tables.iter().position(|(id, _)| *id == server)?;
    Some(TABLES[index].get_or_init(|| decode(parts.tables[index].1)))
}

fn decode(json: &str) -> Calculator {
    Calculator::from_json(json).expect("a test decodes every part")
}

#[cfg(test)]
mod tests {
    use genai_prices::UsageKey;

    use super::*;

    #[test]
    fn the_parts_price_every_model_as_the_whole_table_does() {
        assert!(PARTS.is_some(), "the build's warning has the cause");
        let whole = Calculator::bundled();
        let usage = Usage::from([
            (UsageKey::INPUT_TOKENS, 1000.0),
            (UsageKey::CACHE_READ_TOKENS, 300.0),
            (UsageKey::OUTPUT_TOKENS, 70.0),
        ]);
        let mut priced = 0;
        for own in whole.providers() {
            for model in own.models() {
                let prefixed = format!("{}/{}", own.id(), model.id());
                for (provider, model) in [
                    (Some(own.id()), model.id()),
                    (None, model.id()),
                    (Some("azure"), model.id()),
                    (Some("gemini"), model.id()),
                    (Some("litellm"), &prefixed),
                ] {
                    let mut request = PriceRequest::new(model, &usage);
                    request.provider_id = provider;
                    let price = |table: &Calculator| {
                        let price = table.calculate(&request).ok()?;
                        Some((price.provider_id, price.model_id, price.total_price))
                    };
                    let expected = price(whole);
                    let given = table_for(provider, model).and_then(price);
                    assert_eq!(given, expected, "{provider:?} {model}");
                    priced += usize::from(expected.is_some());
                }
            }
        }
        assert!(priced > 4000, "{priced}");
    }
}
