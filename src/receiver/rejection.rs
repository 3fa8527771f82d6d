//! Why a request is refused, and the status code that says so in each transport.

use axum::http::StatusCode;
use tonic::Code;

use super::REQUEST_LIMIT;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RejectionCause {
    Malformed,
    Unauthenticated,
    Forbidden,
    UnknownPath,
    WrongMethod,
    TooSlow,
    TooLarge,
    Unsupported,
    /// Overload or a failed write: the client should try again.
    Unavailable,
}

#[derive(Debug)]
pub struct Rejection {
    pub cause: RejectionCause,
    pub reason: String,
}

impl RejectionCause {
    pub fn because(self, reason: impl Into<String>) -> Rejection {
        Rejection {
            cause: self,
            reason: reason.into(),
        }
    }

    pub fn codes(self) -> (StatusCode, Code) {
        match self {
            Self::Malformed => (StatusCode::BAD_REQUEST, Code::InvalidArgument),
            Self::Unauthenticated => (StatusCode::UNAUTHORIZED, Code::Unauthenticated),
            Self::Forbidden => (StatusCode::FORBIDDEN, Code::PermissionDenied),
            Self::UnknownPath => (StatusCode::NOT_FOUND, Code::Unimplemented),
            Self::WrongMethod => (StatusCode::METHOD_NOT_ALLOWED, Code::Unimplemented),
            Self::TooSlow => (StatusCode::REQUEST_TIMEOUT, Code::DeadlineExceeded),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, Code::ResourceExhausted),
            Self::Unsupported => (StatusCode::UNSUPPORTED_MEDIA_TYPE, Code::Unimplemented),
            Self::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable),
        }
    }
}

impl Rejection {
    pub fn too_large() -> Self {
        RejectionCause::TooLarge.because(format!(
            "the request is over {} MiB: send smaller batches",
            REQUEST_LIMIT >> 20
        ))
    }
}
