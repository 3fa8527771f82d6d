//! How OTLP/HTTP and OTLP/gRPC wrap a message, and how each answers.
//!
//! tonic's own server would unpack and decode on the network threads, outside the memory budget, and it answers
//! an oversized message with a code that OTLP clients retry. So gRPC takes the same way in as HTTP.

use std::future::ready;
use std::io::Read;

use axum::body::{Body, Bytes};
use axum::http::header::{ALLOW, CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::response::{IntoResponse, Response};
use flate2::bufread::MultiGzDecoder;
use http_body_util::{BodyExt, Full};
use prost::Message;

use super::REQUEST_LIMIT;
use super::rejection::{Rejection, RejectionCause};

/// A flag for compression, then four bytes of length.
pub const GRPC_PREFIX: usize = 5;
const GRPC_ENCODING: HeaderName = HeaderName::from_static("grpc-encoding");
const GRPC_ACCEPT_ENCODING: HeaderName = HeaderName::from_static("grpc-accept-encoding");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    Protobuf,
    Json,
    Grpc,
}

/// What the headers say about the body.
#[derive(Clone, Copy)]
pub struct Envelope {
    pub transport: Transport,
    is_gzip: bool,
}

/// `google.rpc.Status`, the body of an OTLP/HTTP error.
#[derive(Message, serde::Serialize)]
struct ErrorBody {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
}

impl Transport {
    /// A web page can send none of these types without asking first.
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let media_type = headers
            .get(CONTENT_TYPE)?
            .to_str()
            .ok()?
            .split(';')
            .next()?;
        match media_type.trim().to_ascii_lowercase().as_str() {
            "application/x-protobuf" | "application/protobuf" => Some(Self::Protobuf),
            "application/json" => Some(Self::Json),
            "application/grpc" | "application/grpc+proto" => Some(Self::Grpc),
            _ => None,
        }
    }

    fn respond(self, body: impl Into<Body>) -> Response {
        let media_type = match self {
            Self::Protobuf => "application/x-protobuf",
            Self::Json => "application/json",
            Self::Grpc => "application/grpc",
        };
        ([(CONTENT_TYPE, media_type)], body.into()).into_response()
    }

    /// Full success is an empty message, whatever the signal.
    pub fn success(self) -> Response {
        match self {
            Self::Protobuf => self.respond(Body::empty()),
            Self::Json => self.respond("{}"),
            Self::Grpc => {
                let mut trailers = HeaderMap::new();
                tonic::Status::ok("").add_header(&mut trailers).ok();
                // Through `map_frame` the length is unknown, so that no Content-Length is sent.
                let message =
                    Full::new(Bytes::from_static(&[0; GRPC_PREFIX])).map_frame(|frame| frame);
                self.respond(Body::new(message.with_trailers(ready(Some(Ok(trailers))))))
            }
        }
    }

    pub fn failure(self, Rejection { cause, reason }: Rejection) -> Response {
        let (http_code, grpc_code) = cause.codes();
        let error = ErrorBody {
            code: grpc_code.into(),
            message: reason,
        };
        let body = match self {
            Self::Protobuf => error.encode_to_vec(),
            Self::Json => serde_json::to_vec(&error).unwrap_or_default(),
            Self::Grpc => {
                let response = tonic::Status::new(grpc_code, error.message).into_http::<Body>();
                return ([(GRPC_ACCEPT_ENCODING, "gzip")], response).into_response();
            }
        };
        let advice = match cause {
            RejectionCause::Unauthenticated => Some([(WWW_AUTHENTICATE, "Bearer")]),
            RejectionCause::WrongMethod => Some([(ALLOW, "POST")]),
            RejectionCause::Unavailable => Some([(RETRY_AFTER, "1")]),
            _ => None,
        };
        (http_code, advice, self.respond(body)).into_response()
    }
}

impl Envelope {
    pub fn of(headers: &HeaderMap) -> Result<Self, Rejection> {
        let transport = Transport::of(headers).ok_or_else(|| {
            RejectionCause::Unsupported
                .because("the Content-Type must be application/x-protobuf or application/json")
        })?;
        let header = if transport == Transport::Grpc {
            GRPC_ENCODING
        } else {
            CONTENT_ENCODING
        };
        let encoding = headers
            .get(header)
            .map(HeaderValue::as_bytes)
            .unwrap_or_default()
            .to_ascii_lowercase();
        let is_gzip = match &encoding[..] {
            b"" | b"identity" => false,
            b"gzip" | b"x-gzip" => true,
            _ => {
                return Err(
                    RejectionCause::Unsupported.because("the compression must be gzip or none")
                );
            }
        };
        Ok(Self { transport, is_gzip })
    }

    /// The message within a body.
    pub fn open(self, body: Bytes) -> Result<Bytes, Rejection> {
        let (is_gzip, message) = match self.transport {
            Transport::Grpc => {
                let is_gzip = self.is_grpc_message_packed(&body).ok_or_else(|| {
                    RejectionCause::Malformed.because("the body is not one gRPC message")
                })?;
                (is_gzip, body.slice(GRPC_PREFIX..))
            }
            Transport::Protobuf | Transport::Json => (self.is_gzip, body),
        };
        let message = if is_gzip && !message.is_empty() {
            gunzip(&message)?
        } else {
            message
        };
        if message.len() > REQUEST_LIMIT {
            Err(Rejection::too_large())
        } else {
            Ok(message)
        }
    }

    /// `None` unless the prefix agrees with the rest of the body, and with the headers.
    fn is_grpc_message_packed(self, body: &[u8]) -> Option<bool> {
        let (&[flag, length @ ..], message) = body.split_first_chunk::<GRPC_PREFIX>()?;
        match flag {
            _ if u32::from_be_bytes(length) as usize != message.len() => None,
            0 => Some(false),
            1 if self.is_gzip => Some(true),
            _ => None,
        }
    }
}

/// Stops one byte past the limit.
fn gunzip(packed: &[u8]) -> Result<Bytes, Rejection> {
    let mut message = Vec::new();
    match MultiGzDecoder::new(packed)
        .take(REQUEST_LIMIT as u64 + 1)
        .read_to_end(&mut message)
    {
        Ok(_) => Ok(message.into()),
        Err(error) => Err(RejectionCause::Malformed.because(format!("not valid gzip: {error}"))),
    }
}
