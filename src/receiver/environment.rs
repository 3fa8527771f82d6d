//! The environment that sends a program's telemetry to this receiver, and nowhere else.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::net::SocketAddr;

use super::traits::{CodingAgent, CommandTraits};

/// Names that start so choose a destination or credentials, or switch off what is set here.
const CLEARED: [&str; 7] = [
    "OTEL_EXPORTER_",
    "OTEL_PYTHON_EXPORTER_",
    "OTEL_CONFIG_FILE",
    "OTEL_EXPERIMENTAL_CONFIG_FILE",
    "OTEL_SDK_DISABLED",
    // These two upload messages to a bucket.
    "OTEL_INSTRUMENTATION_GENAI_COMPLETION_HOOK",
    "OTEL_INSTRUMENTATION_GENAI_UPLOAD_",
];

/// Set for every program, unless the user has chosen a value.
const DEFAULTS: [(&str, &str); 6] = [
    // In milliseconds. The SDKs otherwise send in lumps, up to five seconds apart.
    ("OTEL_BSP_SCHEDULE_DELAY", "200"),
    ("OTEL_BLRP_SCHEDULE_DELAY", "200"),
    // Some emitters write several keys for each message, and the SDKs drop all but 128.
    ("OTEL_ATTRIBUTE_COUNT_LIMIT", "16384"),
    ("OTEL_SPAN_EVENT_COUNT_LIMIT", "4096"),
    // These two write no span for a model request without it.
    ("USE_OTEL_LITELLM_REQUEST_SPAN", "true"),
    (
        "SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS",
        "true",
    ),
];

const CAPTURE_MODE: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
const OPT_IN: &str = "OTEL_SEMCONV_STABILITY_OPT_IN";
const LATEST_CONVENTIONS: &str = "gen_ai_latest_experimental";
const CAPTURE_SWITCHES: [(&str, &str); 11] = [
    ("ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS", "true"),
    ("ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE", "content"),
    // Microsoft Agent Framework.
    ("ENABLE_SENSITIVE_DATA", "true"),
    ("GEMINI_TELEMETRY_LOG_PROMPTS", "true"),
    ("GEMINI_TELEMETRY_TRACES_ENABLED", "true"),
    ("HAYSTACK_CONTENT_TRACING_ENABLED", "true"),
    (
        "SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE",
        "true",
    ),
    ("TRACELOOP_TRACE_CONTENT", "true"),
    // Claude Code.
    ("OTEL_LOG_USER_PROMPTS", "1"),
    ("OTEL_LOG_TOOL_DETAILS", "1"),
    ("OTEL_LOG_TOOL_CONTENT", "1"),
];

const PROXIES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "grpc_proxy"];

#[derive(Clone)]
pub struct Environment(pub BTreeMap<OsString, OsString>);

impl Environment {
    pub fn export_to(&mut self, endpoint: SocketAddr, traits: &CommandTraits) {
        self.0
            .retain(|name, value| !is_cleared(&name.to_string_lossy().to_ascii_uppercase(), value));
        // Per-signal endpoints are set, not just cleared, or a `.env` file would fill them in again.
        for signal in ["", "TRACES_", "LOGS_"] {
            self.set(
                &format!("OTEL_EXPORTER_OTLP_{signal}ENDPOINT"),
                format!("http://{endpoint}"),
            );
        }
        if traits.fails_on_metrics() {
            self.set("OTEL_EXPORTER_OTLP_ENDPOINT", "");
        }
        self.set("OTEL_EXPORTER_OTLP_INSECURE", "true");
        for name in ["OTEL_TRACES_EXPORTER", "OTEL_LOGS_EXPORTER"] {
            // Python also names the transport here, as in `otlp_proto_http`.
            let inherited = self.get(name).unwrap_or_default();
            let otlp = inherited
                .split(',')
                .map(str::trim)
                .find(|exporter| exporter.starts_with("otlp"));
            self.set(name, otlp.unwrap_or("otlp"));
        }
        for (name, value) in DEFAULTS {
            self.set_default(name, value);
        }
        if let Some(agent) = traits.agent {
            self.enable(agent, endpoint);
        }
        self.bypass_proxies(&endpoint.ip().to_string());
    }

    /// Python and gRPC send even loopback requests through a proxy unless told otherwise.
    fn bypass_proxies(&mut self, host: &str) {
        // With no proxy here, a list of exceptions would make Python ignore the system's proxy on macOS and Windows.
        let is_set = |name: &&str| self.get(name).or(self.get(&name.to_uppercase())).is_some();
        if !PROXIES.iter().any(is_set) {
            return;
        }
        let inherited = self.get("no_proxy").or_else(|| self.get("NO_PROXY"));
        for name in ["no_proxy", "NO_PROXY", "no_grpc_proxy"] {
            match self.get(name).or_else(|| inherited.clone()) {
                // A star means every host only while it stands alone, and to gRPC not even then.
                Some(hosts) if hosts.trim() == "*" && name != "no_grpc_proxy" => {
                    self.set(name, "*")
                }
                Some(hosts) => self.set(name, format!("{hosts},{host}")),
                None => self.set(name, host),
            }
        }
    }

    /// Switches on the telemetry of a coding agent, which is off by default.
    fn enable(&mut self, agent: CodingAgent, endpoint: SocketAddr) {
        match agent {
            CodingAgent::ClaudeCode => {
                self.set("CLAUDE_CODE_ENABLE_TELEMETRY", "1");
                self.set_default("CLAUDE_CODE_ENHANCED_TELEMETRY_BETA", "1");
                // It has no default.
                self.set_default("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf");
                self.set_default("OTEL_LOGS_EXPORT_INTERVAL", "200");
                self.set_default("OTEL_TRACES_EXPORT_INTERVAL", "200");
            }
            CodingAgent::GeminiCli => {
                self.set("GEMINI_TELEMETRY_ENABLED", "true");
                self.set("GEMINI_TELEMETRY_TARGET", "local");
                self.set(
                    "GEMINI_TELEMETRY_OTLP_ENDPOINT",
                    format!("http://{endpoint}"),
                );
                self.set("GEMINI_TELEMETRY_OTLP_PROTOCOL", "http");
                // It would log them unasked.
                self.set_default("GEMINI_TELEMETRY_LOG_PROMPTS", "false");
                self.0.remove(OsStr::new("GEMINI_TELEMETRY_OUTFILE"));
            }
            // It reads no variables for this.
            CodingAgent::Codex => {}
        }
    }

    pub fn capture_content(&mut self, traits: &CommandTraits) {
        for (name, value) in CAPTURE_SWITCHES {
            self.set(name, value);
        }
        let inherited = self
            .get(CAPTURE_MODE)
            .unwrap_or_default()
            .trim()
            .to_ascii_lowercase();
        if ["true", "span_only", "event_only", "span_and_event"].contains(&inherited.as_str()) {
            return;
        }
        if traits.captures_by_true() {
            return self.set(CAPTURE_MODE, "true");
        }
        self.set(CAPTURE_MODE, "SPAN_ONLY");
        let opt_in = match self.get(OPT_IN) {
            Some(others) => format!("{others},{LATEST_CONVENTIONS}"),
            None => LATEST_CONVENTIONS.into(),
        };
        self.set(OPT_IN, opt_in);
    }

    /// The inherited settings that switched something off, and no longer hold; each as `NAME=value`.
    pub fn overridden_opt_outs(&self, inherited: &Self) -> Vec<String> {
        let mut overridden = Vec::new();
        for (name, value) in &inherited.0 {
            let text = value.to_string_lossy().trim().to_ascii_lowercase();
            let was_off = match self.0.get(name) {
                None => name == "OTEL_SDK_DISABLED" && text == "true",
                // This one switches TLS off, not telemetry on.
                Some(now) if now == value || name == "OTEL_EXPORTER_OTLP_INSECURE" => false,
                Some(_) => ["false", "0", "none", "no_content"].contains(&text.as_str()),
            };
            if was_off {
                overridden.push(format!("{}={text}", name.display()));
            }
        }
        overridden
    }

    pub fn set_default(&mut self, name: &str, value: &str) {
        if self.get(name).is_none() {
            self.set(name, value);
        }
    }

    /// An empty value counts as none.
    fn get(&self, name: &str) -> Option<String> {
        self.0
            .get(OsStr::new(name))
            .filter(|value| !value.is_empty())
            .map(|value| value.to_string_lossy().into_owned())
    }

    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }
}

fn is_cleared(name: &str, value: &OsStr) -> bool {
    let is_harmless = name.starts_with("OTEL_EXPORTER_OTLP_")
        && match name.rsplit('_').next() {
            Some("PROTOCOL" | "TIMEOUT") => true,
            Some("COMPRESSION") => value == "gzip" || value == "none",
            _ => false,
        };
    !is_harmless && CLEARED.iter().any(|start| name.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inheriting(variables: &[(&str, &str)]) -> Environment {
        let mut environment = Environment(
            variables
                .iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        );
        environment.export_to(
            SocketAddr::from(([127, 0, 0, 1], 9)),
            &CommandTraits::default(),
        );
        environment
    }

    #[test]
    fn nothing_that_names_a_vendor_is_left() {
        let names = [
            "OTEL_EXPORTER_OTLP_ENDPOINT",
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
            "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
            "OTEL_EXPORTER_OTLP_HEADERS",
            "OTEL_EXPORTER_OTLP_LOGS_HEADERS",
            "OTEL_EXPORTER_OTLP_CLIENT_KEY",
            "OTEL_EXPORTER_OTLP_COMPRESSION",
            "OTEL_EXPORTER_ZIPKIN_ENDPOINT",
            "OTEL_TRACES_EXPORTER",
            "OTEL_CONFIG_FILE",
            "OTEL_INSTRUMENTATION_GENAI_UPLOAD_BASE_PATH",
        ];
        let environment = inheriting(&names.map(|name| (name, "vendor")));
        assert!(
            environment.0.values().all(|value| value != "vendor"),
            "{:?}",
            environment.0
        );
        assert_eq!(
            environment.get("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT").unwrap(),
            "http://127.0.0.1:9"
        );
    }

    #[test]
    fn the_choice_of_transport_is_kept() {
        let kept = [
            ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "grpc"),
            ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
            ("OTEL_LOGS_EXPORTER", "otlp_proto_http"),
            ("OTEL_SERVICE_NAME", "shop"),
        ];
        let environment = inheriting(&kept);
        for (name, value) in kept {
            assert_eq!(environment.get(name).unwrap(), value);
        }
        let environment = inheriting(&[("OTEL_TRACES_EXPORTER", "zipkin, otlp")]);
        assert_eq!(environment.get("OTEL_TRACES_EXPORTER").unwrap(), "otlp");
    }

    #[test]
    fn the_receiver_joins_the_hosts_that_need_no_proxy() {
        let proxy = ("HTTPS_PROXY", "http://proxy.example");
        let environment = inheriting(&[proxy, ("NO_PROXY", "corp.example")]);
        for name in ["no_proxy", "NO_PROXY", "no_grpc_proxy"] {
            assert_eq!(environment.get(name).unwrap(), "corp.example,127.0.0.1");
        }
        assert_eq!(
            inheriting(&[proxy, ("no_proxy", "*")])
                .get("no_proxy")
                .unwrap(),
            "*"
        );
    }

    #[test]
    fn without_a_proxy_no_exception_is_made() {
        let environment = inheriting(&[]);
        assert_eq!(environment.get("no_proxy"), None);
        assert_eq!(environment.get("NO_PROXY"), None);
    }

    #[test]
    fn batches_come_sooner_unless_the_user_has_chosen() {
        const DELAY: &str = "OTEL_BSP_SCHEDULE_DELAY";
        assert_eq!(inheriting(&[]).get(DELAY).unwrap(), "200");
        assert_eq!(inheriting(&[(DELAY, "9000")]).get(DELAY).unwrap(), "9000");
    }

    #[test]
    fn content_is_captured_only_when_asked_and_as_the_program_spells_it() {
        assert_eq!(inheriting(&[]).get(CAPTURE_MODE), None);
        let cases = [
            (false, "false", "SPAN_ONLY"),
            (true, "", "true"),
            (false, "true", "true"),
        ];
        for (is_javascript, inherited, expected) in cases {
            let mut environment = inheriting(&[(CAPTURE_MODE, inherited)]);
            environment.capture_content(&CommandTraits {
                is_javascript,
                ..CommandTraits::default()
            });
            assert_eq!(environment.get(CAPTURE_MODE).unwrap(), expected);
        }
    }
}
