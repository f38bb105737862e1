//! A request's bytes, in pieces, so that a long history is never held twice.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::stream;
use http_body_util::StreamBody;
use hyper::body::Frame;

use crate::kernel::Json;

/// Enough to be worth a system call.
const BLOCK: usize = 64 << 10;

pub struct Body(Vec<Bytes>);

impl Body {
    /// The object `head`, then `tools`, then the list `field`. The tools and each piece are runs.
    pub fn new(head: &Json, tools: &[u8], field: &str, pieces: Vec<Bytes>) -> Self {
        let mut opening = head.to_string().into_bytes();
        opening.pop();
        if !tools.is_empty() {
            opening.extend([b",\"tools\":[", tools, b"]"].concat());
        }
        opening.extend(format!(",\"{field}\":[").bytes());

        let mut parts = vec![Bytes::from(opening)];
        for piece in pieces.into_iter().filter(|piece| !piece.is_empty()) {
            if parts.len() > 1 {
                parts.push(",".into());
            }
            parts.push(piece);
        }
        parts.push("]}".into());
        Self(parts)
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(Bytes::len).sum()
    }

    /// Joins the pieces into blocks as they are sent.
    pub fn into_stream(self) -> reqwest::Body {
        let mut pieces = self.0.into_iter();
        let next = move || {
            let mut block = Vec::with_capacity(2 * BLOCK);
            while block.len() < BLOCK
                && let Some(piece) = pieces.next()
            {
                block.extend_from_slice(&piece);
            }
            (!block.is_empty()).then(|| Ok::<_, Infallible>(Frame::data(Bytes::from(block))))
        };
        reqwest::Body::wrap(StreamBody::new(stream::iter(std::iter::from_fn(next))))
    }
}

/// A run: JSON values with commas between, which is a list without its brackets.
pub fn run_of(values: Vec<Json>) -> Bytes {
    let mut list = serde_json::to_vec(&values).unwrap_or_default();
    list.pop();
    list.shrink_to_fit();
    Bytes::from(list).slice(1..)
}
