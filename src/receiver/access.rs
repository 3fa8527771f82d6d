//! Who may post: no web page, and with a token only those who know it.

use std::net::IpAddr;

use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use subtle::ConstantTimeEq;

use super::rejection::{Rejection, RejectionCause};

pub enum Access {
    /// Programs that call this machine by a local name.
    Local,
    Token(String),
    Anyone,
}

impl Access {
    pub fn new(token: Option<String>, insecure: bool) -> Self {
        match token {
            Some(token) => Self::Token(token.trim().to_owned()),
            None if insecure => Self::Anyone,
            None => Self::Local,
        }
    }

    pub fn check(&self, request: &Parts) -> Result<(), Rejection> {
        // Browsers add this header to every POST, and no page can remove it.
        if request.headers.contains_key(ORIGIN) {
            return Err(RejectionCause::Forbidden
                .because("the request has an Origin header: web pages may not post here"));
        }
        match self {
            Self::Token(token) if !carries(request, token) => Err(RejectionCause::Unauthenticated
                .because("the header `Authorization: Bearer TOKEN` is missing or wrong")),
            Self::Local if !names_this_machine(request) => Err(RejectionCause::Forbidden.because(
                "the host name is not a local one: send to 127.0.0.1, or listen with --token",
            )),
            _ => Ok(()),
        }
    }
}

fn carries(request: &Parts, token: &str) -> bool {
    bearer(request).is_some_and(|sent| sent.ct_eq(token.as_bytes()).into())
}

fn bearer(request: &Parts) -> Option<&[u8]> {
    let (scheme, token) = request
        .headers
        .get(AUTHORIZATION)?
        .as_bytes()
        .split_at_checked("Bearer ".len())?;
    scheme
        .eq_ignore_ascii_case(b"Bearer ")
        .then(|| token.trim_ascii())
}

fn names_this_machine(request: &Parts) -> bool {
    match (request.uri.host(), request.headers.get(HOST)) {
        (Some(host), _) => is_local_name(host),
        (None, Some(header)) => {
            Authority::try_from(header.as_bytes()).is_ok_and(|name| is_local_name(name.host()))
        }
        (None, None) => true,
    }
}

/// DNS rebinding takes a name that a stranger can register. Containers reach their host under `.internal`.
fn is_local_name(host: &str) -> bool {
    let is_private = |ending: &str| {
        ["localhost", "internal"]
            .iter()
            .any(|name| ending.eq_ignore_ascii_case(name))
    };
    host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || host
            .trim_end_matches('.')
            .rsplit_once('.')
            .is_none_or(|(_, ending)| is_private(ending))
}
