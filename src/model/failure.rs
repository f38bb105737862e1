//! Why a request failed, and so whether to retry, compact or stop.

use std::time::{Duration, SystemTime};

use serde::Serialize;

use crate::kernel::{Json, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Overflow,
    /// Too many bytes, rather than tokens.
    TooLarge,
    /// The server refuses reasoning that it signed earlier.
    Signature,
    Transient,
    Fatal,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
}

const OVERFLOW: [&str; 8] = [
    "maximum context length is",
    "input token exceed the limit",
    "context_length_exceeded",
    "exceeds the context window",
    "prompt is too long",
    "exceed_context_size_error",
    "context size has been exceeded",
    "context_window_exceeded",
];
const EXHAUSTED: [&str; 6] = [
    "insufficient_quota",
    "exceeded your current quota",
    "quota exhausted",
    "quota_exhausted",
    "balance",
    "credits",
];
const SIGNATURE: [&str; 3] = ["invalid `signature`", "invalid signature", "could not be verified"];
const REFUSED: [&str; 7] = [
    "invalid_request",
    "authentication_error",
    "billing_error",
    "permission_error",
    "not_found_error",
    "content_filter",
    "invalid_prompt",
];

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), status: None, retry_after: None }
    }

    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(Cause::Transient, message)
    }

    /// `status` is None for an error inside a stream that began well.
    pub fn classify(status: Option<u16>, body: &str) -> Self {
        let json: Json = serde_json::from_str(text::without_bom(body)).unwrap_or_default();
        let root = json.get(0).unwrap_or(&json);
        let error =
            [&root["error"], &root["response"]["error"]].into_iter().find(|it| !it.is_null()).unwrap_or(root);
        let said =
            error["message"].as_str().or(error.as_str()).or(error["detail"].as_str()).unwrap_or(body.trim());
        let upstream = error["metadata"]["raw"].as_str().map_or(String::new(), |raw| format!(" ({raw})"));
        let said = text::excerpt(&format!("{said}{upstream}"), 600);

        let lower = if json.is_null() { body.to_lowercase() } else { error.to_string().to_lowercase() };
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let inner = error["code"]
            .as_u64()
            .and_then(|code| u16::try_from(code).ok())
            .filter(|code| (400..600).contains(code));
        let cause = match status.or(inner) {
            Some(429) if mentions(&EXHAUSTED) => Cause::Fatal,
            Some(429) => Cause::Transient,
            None if lower.contains("rate_limit") => Cause::Transient,
            _ if mentions(&OVERFLOW)
                || lower.contains("input token count") && lower.contains("exceeds the maximum") =>
            {
                Cause::Overflow
            }
            Some(413) => Cause::TooLarge,
            Some(400) | None if mentions(&SIGNATURE) => Cause::Signature,
            Some(408 | 500..) => Cause::Transient,
            None if !mentions(&REFUSED) && !mentions(&EXHAUSTED) => Cause::Transient,
            _ => Cause::Fatal,
        };
        let message = match status {
            Some(status) if said.is_empty() => format!("the server answered {status}"),
            Some(status) => format!("the server answered {status}: {said}"),
            None => format!("the server reported an error: {said}"),
        };
        Self { cause, message, status, retry_after: None }
    }

    /// How long to wait before retry number `attempt`, counted from 1.
    pub fn delay(&self, attempt: u32) -> Duration {
        let backoff =
            (0.5 * 2_f64.powi(attempt.min(10) as i32 - 1)).min(10.0) * (0.9 + 0.2 * fastrand::f64());
        self.retry_after.unwrap_or(Duration::from_secs_f64(backoff))
    }
}

/// Seconds, or an HTTP date.
pub(super) fn retry_after(header: &str) -> Option<Duration> {
    let seconds = header.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| {
        Some(httpdate::parse_http_date(header).ok()?.duration_since(SystemTime::now()).unwrap_or_default())
    })
}
