//! What a request says of its price, and the names under which a price list may have it.

use crate::base::intern::Name;
use crate::trace::NodeRef;

/// Programs that serve a model on the user's own machines.
const LOCAL_PROVIDERS: [&str; 8] = [
    "ollama",
    "lmstudio",
    "lm_studio",
    "llamacpp",
    "llama_cpp",
    "llama.cpp",
    "vllm",
    "hosted_vllm",
];
/// The conventions' and frameworks' names for providers that the table knows by another.
const PROVIDER_ALIASES: [(&str, &str); 5] = [
    ("gcp", "google"),
    ("az", "azure"),
    ("x_ai", "x-ai"),
    ("fireworks_ai", "fireworks"),
    ("togetherai", "together"),
];
/// The namespaces of Bedrock's model ids.
const BEDROCK_MAKERS: [&str; 10] = [
    "anthropic",
    "amazon",
    "meta",
    "mistral",
    "cohere",
    "ai21",
    "deepseek",
    "openai",
    "qwen",
    "writer",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sale {
    pub model: Name,
    requested_model: Option<Name>,
    provider: Option<Name>,
    server: Option<Name>,
    pub tier: Option<Name>,
}

impl Sale {
    /// With what only the request's other records have; `None` if none of them names a model.
    #[inline]
    pub fn of(node: NodeRef<'_>) -> Option<Self> {
        let class = node.class;
        let mut model = class.model;
        let mut requested_model = class.requested_model;
        let mut provider = class.provider;
        let mut server = class.server;
        let mut tier = class.service_tier;
        for twin in node.twin_classes() {
            model = model.or(twin.model);
            requested_model = requested_model.or(twin.model);
            provider = provider.or(twin.provider);
            server = server.or(twin.server);
            tier = tier.or(twin.service_tier);
        }
        let around = || {
            node.above()
                .filter(|above| above.kind == node.kind)?
                .class
                .model
        };
        Some(Self {
            model: model.or_else(around)?,
            requested_model,
            provider,
            server,
            tier,
        })
    }

    /// The model that answered, then the one asked for: a gateway may answer with an alias.
    pub fn models(self) -> impl Iterator<Item = &'static str> {
        let requested = self
            .requested_model
            .filter(|requested| *requested != self.model);
        [self.model].into_iter().chain(requested).map(Name::as_str)
    }

    pub fn url(self) -> Option<String> {
        let server = self.server?.as_str();
        Some(if server.contains("://") {
            server.into()
        } else {
            format!("https://{server}")
        })
    }

    /// Who may have served this model, the likeliest first. Frameworks name themselves or the API's maker instead.
    pub fn providers(self, model: &'static str) -> Vec<&'static str> {
        let mut providers = Vec::new();
        if is_bedrock_id(model) {
            providers.push("aws");
        }
        let prefix = model.split_once(['/', ':']).map(|(prefix, _)| prefix);
        for name in self.provider.map(Name::as_str).into_iter().chain(prefix) {
            // As in `groq.chat` and `azure.ai.openai`.
            let first_word = name.split('.').next().unwrap_or(name);
            let alias = PROVIDER_ALIASES
                .iter()
                .find(|(alias, _)| alias.eq_ignore_ascii_case(first_word));
            providers.extend([alias.map_or(first_word, |(_, id)| id), name]);
        }
        providers
    }

    /// An address on this machine alone proves nothing, since a proxy has one too.
    pub fn is_local(self) -> bool {
        let model = self.model.to_lowercase();
        let provider = self
            .provider
            .map(|name| name.to_lowercase())
            .unwrap_or_default();
        let server = self.server.map_or("", Name::as_str);
        if model.ends_with("cloud") || server.contains("ollama.com") {
            return false;
        }
        let is_named = |local: &&str| {
            provider.starts_with(local) || model.starts_with(local) && model.contains(['/', ':'])
        };
        let is_here = ["localhost", "127.0.0.1", "::1"]
            .iter()
            .any(|host| server.contains(host));
        LOCAL_PROVIDERS.iter().any(is_named)
            || server.contains(":11434")
            || is_here && has_ollama_tag(&model)
    }
}

/// A model's name as written, and then without what callers put around it, as in `anthropic/claude-opus-5[1m]`.
pub fn spellings(written: &str) -> Vec<&str> {
    let model = written.split('[').next().unwrap_or(written);
    let after_first = model.split_once('/').map_or(model, |(_, rest)| rest);
    let after_last = model.rsplit('/').next().unwrap_or(model);
    let mut spellings = vec![written, model, after_first, after_last];
    // Pydantic AI writes `openai:gpt-4o`. A fine-tuned model does not cost what its base does.
    if let Some((prefix, rest)) = model.split_once(':')
        && prefix != "ft"
        && !prefix.contains(|letter: char| letter.is_ascii_digit())
    {
        spellings.push(rest);
    }
    spellings.dedup();
    spellings
}

/// OpenRouter's price depends on whom it routed to, so only its own figure is the bill.
pub fn is_through_gateway(node: NodeRef<'_>) -> bool {
    let names = [node.class.provider, node.class.server];
    names
        .into_iter()
        .flatten()
        .any(|name| name.contains("openrouter"))
}

/// As in `us.anthropic.claude-sonnet-4-6`, alone or at the end of an ARN.
fn is_bedrock_id(model: &str) -> bool {
    let id = model.rsplit('/').next().unwrap_or(model);
    let Some((namespaces, _)) = id.rsplit_once('.') else {
        return false;
    };
    namespaces
        .split('.')
        .any(|namespace| BEDROCK_MAKERS.contains(&namespace))
}

/// As in `llama3.2:3b` and `qwen3:latest`.
fn has_ollama_tag(model: &str) -> bool {
    let Some((_, tag)) = model.split_once(':') else {
        return false;
    };
    let size = tag
        .split('-')
        .next()
        .and_then(|size| size.strip_suffix(['b', 'm']));
    tag == "latest" || size.is_some_and(|size| size.parse::<f64>().is_ok())
}
