//! The environment that sends a program's telemetry to this receiver, and nowhere else.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::net::SocketAddr;
use std::path::Path;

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

const CAPTURE_MODE: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
const CAPTURE_SWITCHES: [(&str, &str); 6] = [
    ("ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS", "true"),
    // Microsoft Agent Framework.
    ("ENABLE_SENSITIVE_DATA", "true"),
    ("TRACELOOP_TRACE_CONTENT", "true"),
    // Claude Code.
    ("OTEL_LOG_USER_PROMPTS", "1"),
    ("OTEL_LOG_TOOL_DETAILS", "1"),
    ("OTEL_LOG_TOOL_CONTENT", "1"),
];
const JAVASCRIPT_LAUNCHERS: [&str; 9] = [
    "node", "npm", "npx", "pnpm", "yarn", "tsx", "bun", "bunx", "deno",
];

pub struct Environment(pub BTreeMap<OsString, OsString>);

impl Environment {
    pub fn export_to(&mut self, endpoint: SocketAddr) {
        self.0
            .retain(|name, value| !is_cleared(&name.to_string_lossy().to_ascii_uppercase(), value));
        // Per-signal endpoints are set, not just cleared, or a `.env` file would fill them in again.
        for signal in ["", "TRACES_", "LOGS_"] {
            self.set(
                &format!("OTEL_EXPORTER_OTLP_{signal}ENDPOINT"),
                format!("http://{endpoint}"),
            );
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
        self.bypass_proxies(&endpoint.ip().to_string());
    }

    /// Python and gRPC send even loopback requests through a proxy unless told otherwise.
    fn bypass_proxies(&mut self, host: &str) {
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

    pub fn capture_content(&mut self, program: &OsStr) {
        CAPTURE_SWITCHES
            .iter()
            .for_each(|(name, value)| self.set(name, *value));
        let inherited = self
            .get(CAPTURE_MODE)
            .unwrap_or_default()
            .trim()
            .to_ascii_lowercase();
        if ["true", "span_only", "event_only", "span_and_event"].contains(&inherited.as_str()) {
            return;
        }
        // No value suits all: JavaScript's instrumentations want `true`, which Python's current ones refuse.
        let program = Path::new(program).file_stem().unwrap_or_default();
        if JAVASCRIPT_LAUNCHERS
            .iter()
            .any(|launcher| program == *launcher)
        {
            return self.set(CAPTURE_MODE, "true");
        }
        self.set(CAPTURE_MODE, "SPAN_ONLY");
        let opted_in = self
            .get("OTEL_SEMCONV_STABILITY_OPT_IN")
            .map(|list| list + ",")
            .unwrap_or_default();
        self.set(
            "OTEL_SEMCONV_STABILITY_OPT_IN",
            opted_in + "gen_ai_latest_experimental",
        );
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
        environment.export_to(SocketAddr::from(([127, 0, 0, 1], 9)));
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
        kept.iter()
            .for_each(|(name, value)| assert_eq!(environment.get(name).unwrap(), *value));
        let environment = inheriting(&[("OTEL_TRACES_EXPORTER", "zipkin, otlp")]);
        assert_eq!(environment.get("OTEL_TRACES_EXPORTER").unwrap(), "otlp");
    }

    #[test]
    fn the_receiver_joins_the_hosts_that_need_no_proxy() {
        let environment = inheriting(&[("NO_PROXY", "corp.example")]);
        for name in ["no_proxy", "NO_PROXY", "no_grpc_proxy"] {
            assert_eq!(environment.get(name).unwrap(), "corp.example,127.0.0.1");
        }
        assert_eq!(
            inheriting(&[("no_proxy", "*")]).get("no_proxy").unwrap(),
            "*"
        );
    }

    #[test]
    fn content_is_captured_only_when_asked_and_as_the_program_spells_it() {
        assert_eq!(inheriting(&[]).get(CAPTURE_MODE), None);
        let cases = [
            ("python", "false", "SPAN_ONLY"),
            ("/usr/bin/node", "", "true"),
            ("python", "true", "true"),
        ];
        for (program, inherited, expected) in cases {
            let mut environment = inheriting(&[(CAPTURE_MODE, inherited)]);
            environment.capture_content(program.as_ref());
            assert_eq!(environment.get(CAPTURE_MODE).unwrap(), expected);
        }
    }
}
