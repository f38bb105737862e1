//! Reads the body of a response, within limits of size and time.

use std::{num::NonZeroUsize, time::Duration};

use bytes::Bytes;
use reqwest::Response;
use sse_core::{SseDecoder, SseEvent};
use tokio::{sync::mpsc, time::timeout};

use super::{Cause, Draft, Failure, draft::Decoder};
use crate::{kernel::text, net::describe};

const MAX_STREAM: usize = 256 << 20;
const MAX_EVENT: NonZeroUsize = NonZeroUsize::new(32 << 20).unwrap();
pub(super) const MAX_ERROR: usize = 64 << 10;

pub(super) fn silent(time_limit: Duration) -> Failure {
    Failure::transient(format!("the server was silent for {} s", time_limit.as_secs_f64()))
}

pub(super) async fn read_start(mut response: Response, limit: usize) -> String {
    let mut body = Vec::new();
    let read = async {
        while let (true, Ok(Some(chunk))) = (body.len() < limit, response.chunk().await) {
            body.extend_from_slice(&chunk);
        }
    };
    timeout(Duration::from_secs(10), read).await.ok();
    String::from_utf8_lossy(&body).into_owned()
}

/// Reads ahead in a task beside the connection's. From a local task, each chunk would cost a round of the
/// whole event loop, which was half the CPU of a long reply.
fn read_ahead(mut response: Response) -> mpsc::Receiver<reqwest::Result<Bytes>> {
    let (sender, chunks) = mpsc::channel(64);
    tokio::spawn(async move {
        let forward = async {
            while let Some(chunk) = response.chunk().await.transpose() {
                let has_failed = chunk.is_err();
                if sender.send(chunk).await.is_err() || has_failed {
                    break;
                }
            }
        };
        tokio::select! {
            biased;
            () = sender.closed() => {}
            () = forward => {}
        }
    });
    chunks
}

pub(super) async fn read_stream(
    response: Response,
    idle: Duration,
    decoder: &mut impl Decoder,
    draft: &mut Draft<'_>,
) -> Result<(), Failure> {
    let too_long =
        || Failure::new(Cause::Fatal, "the reply is longer than 256 MB, or one event than 32 MB");
    let mut chunks = read_ahead(response);
    let mut events = SseDecoder::with_limit(MAX_EVENT);
    // Kept until an event shows that this is a stream, and not an error in disguise.
    let mut opening = Some(Vec::new());
    let mut total = 0;
    let mut ended = false;
    while !ended {
        // After the end, reading on is only for usage figures and for reusing the connection.
        let time_limit = match (draft.closed, draft.finished) {
            (true, _) => Duration::from_millis(20),
            (_, true) => idle.min(Duration::from_secs(3)),
            _ => idle,
        };
        let mut chunk = match timeout(time_limit, chunks.recv()).await.map(Option::transpose) {
            Ok(Ok(Some(_))) if draft.closed => break,
            Ok(Ok(Some(chunk))) => chunk,
            Ok(Ok(None)) => {
                ended = true;
                "\n\n".into()
            }
            _ if draft.finished || draft.closed => break,
            Ok(Err(error)) => {
                return Err(Failure::transient(format!(
                    "the connection broke: {}",
                    describe(&error)
                )));
            }
            Err(_) => return Err(silent(idle)),
        };
        total += chunk.len();
        if total > MAX_STREAM {
            return Err(too_long());
        }
        opening
            .iter_mut()
            .filter(|it| it.len() < MAX_ERROR)
            .for_each(|it| it.extend_from_slice(&chunk));
        while let Some(event) = events.next(&mut chunk) {
            let SseEvent::Message(event) = event.map_err(|_| too_long())? else { continue };
            opening = None;
            if !draft.closed && !event.data.trim().is_empty() {
                decoder.event(&event.data, draft)?;
            }
        }
    }
    let body = String::from_utf8_lossy(opening.as_deref().unwrap_or_default());
    match body.trim_start().chars().next() {
        Some('{' | '[') if body.contains("\"error\"") => Err(Failure::classify(None, &body)),
        Some('{' | '[' | '<') => {
            let message = format!(
                "the server did not stream; check the base URL. It sent: {}",
                text::excerpt(body.trim(), 200)
            );
            Err(Failure::new(Cause::Fatal, message))
        }
        _ => Ok(()),
    }
}
