//! HTTP headers, to and from the tables that plugins use.

use std::collections::BTreeMap;

use hyper::header::{HeaderMap, HeaderName, HeaderValue, SET_COOKIE};

use crate::kernel::{Fields, Result, Value, error};

/// A repeated header's values are joined by commas. Cookies may hold commas, so each gets a line.
pub fn headers_value(headers: &HeaderMap) -> Value {
    let joined = |name: &HeaderName| {
        let values: Vec<&[u8]> = headers.get_all(name).iter().map(HeaderValue::as_bytes).collect();
        let separator = if name == SET_COOKIE { "\n" } else { ", " };
        (name.to_string(), values.join(separator.as_bytes()).into())
    };
    headers.keys().map(joined).collect::<Fields>().into()
}

pub fn parse_headers(headers: &BTreeMap<String, String>) -> Result<HeaderMap> {
    let parse = |(name, value): (&String, &String)| {
        let parsed = name.parse::<HeaderName>().ok().zip(value.parse::<HeaderValue>().ok());
        parsed.ok_or_else(|| {
            error!(Invalid, "the header {name:?} has a character that no header may have")
        })
    };
    headers.iter().map(parse).collect()
}
