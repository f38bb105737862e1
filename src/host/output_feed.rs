//! Hands a running command's output to the `output` function of `exec.run`, in batches.

use std::{cell::RefCell, rc::Rc, time::Duration};

use tokio::{
    sync::{Notify, SetOnce},
    task::spawn_local,
    time::{sleep, timeout},
};

use super::capture::Pipe;
use crate::kernel::{Callback, Origin, Result, error, text};

const INTERVAL: Duration = Duration::from_millis(200);
const MAX_BATCH_BYTES: usize = 64 << 10;
/// How long the function has for the last of the output, once its command has been cancelled.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Batch {
    text: String,
    omitted: usize,
}

impl Batch {
    fn cut(&mut self) {
        let omitted = self.text.len() - text::last_lines(&self.text, MAX_BATCH_BYTES).len();
        self.text.drain(..omitted);
        self.omitted += omitted;
    }

    fn into_text(mut self) -> String {
        self.cut();
        match self.omitted {
            0 => self.text,
            omitted => format!("\n[{omitted} bytes omitted]\n{}", self.text),
        }
    }
}

#[derive(Default)]
pub(super) struct OutputFeed {
    batch: RefCell<Batch>,
    changed: Notify,
    /// No more output will come.
    closed: SetOnce<()>,
    /// Nobody waits for the command any longer.
    abandoned: SetOnce<()>,
    outcome: SetOnce<Result<()>>,
}

impl OutputFeed {
    /// The calls are made from a task of their own, so that a cancellation cannot drop a batch halfway.
    pub fn start(receiver: Callback) -> Rc<Self> {
        let feed = Rc::new(Self::default());
        let own = feed.clone();
        spawn_local(Origin::current().run(async move {
            let grace_ended = async {
                own.abandoned.wait().await;
                sleep(GRACE).await;
            };
            let outcome = tokio::select! {
                biased;
                outcome = own.deliver(&receiver) => outcome,
                () = grace_ended => Err(error!(Cancelled, "the command was stopped")),
            };
            own.outcome.set(outcome).ok();
        }));
        feed
    }

    /// Ends once the function has had all of the output, or has raised an error.
    pub async fn delivered(&self) -> Result<()> {
        self.outcome.wait().await.clone()
    }

    /// Like `delivered`, for a call that is ending and cannot wait for long.
    pub async fn settle(&self) {
        self.abandoned.set(()).ok();
        self.delivered().await.ok();
    }

    async fn deliver(&self, receiver: &Callback) -> Result<()> {
        loop {
            self.changed.notified().await;
            let is_last = timeout(INTERVAL, self.closed.wait()).await.is_ok();
            let text = self.batch.take().into_text();
            if !text.is_empty() {
                receiver.call(vec![text.into()]).await?;
            }
            if is_last {
                return Ok(());
            }
        }
    }

    fn push(&self, bytes: &[u8]) {
        let mut batch = self.batch.borrow_mut();
        batch.text += &String::from_utf8_lossy(bytes);
        if batch.text.len() > 4 * MAX_BATCH_BYTES {
            batch.cut();
        }
        self.changed.notify_one();
    }

    fn close(&self) {
        self.closed.set(()).ok();
        self.changed.notify_one();
    }
}

/// One of a command's streams, which also goes to the feed.
pub(super) struct Stream {
    pipe: Pipe,
    feed: Option<Rc<OutputFeed>>,
    /// The start of a character whose other bytes have not come yet.
    partial: Vec<u8>,
}

impl Stream {
    /// As `Pipe::pump`.
    pub async fn pump(&mut self, mut keep: impl FnMut(&[u8])) {
        let Self { pipe, feed, partial } = self;
        let keep_and_feed = |bytes: &[u8]| {
            keep(bytes);
            if let Some(feed) = feed {
                partial.extend_from_slice(bytes);
                let whole = partial.len() - unfinished_character_length(partial);
                feed.push(&partial[..whole]);
                partial.drain(..whole);
            }
        };
        pipe.pump(keep_and_feed).await;
    }
}

fn unfinished_character_length(bytes: &[u8]) -> usize {
    let last_four = &bytes[bytes.len().saturating_sub(4)..];
    last_four.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len())
}

/// Both streams. If this is dropped, as it is on a cancellation, the feed still gets all that was printed.
pub(super) struct Streams {
    pub stdout: Stream,
    pub stderr: Stream,
}

impl Streams {
    pub fn new(stdout: Pipe, stderr: Pipe, feed: Option<&Rc<OutputFeed>>) -> Self {
        let stream = |pipe| Stream { pipe, feed: feed.cloned(), partial: Vec::new() };
        Self { stdout: stream(stdout), stderr: stream(stderr) }
    }

    /// What comes after this no longer goes to the feed.
    pub fn close_feed(&mut self) {
        for stream in [&mut self.stdout, &mut self.stderr] {
            if let Some(feed) = stream.feed.take() {
                feed.push(&stream.partial);
                feed.close();
            }
        }
    }
}

impl Drop for Streams {
    fn drop(&mut self) {
        for stream in [&mut self.stdout, &mut self.stderr] {
            if let Some(feed) = &stream.feed {
                stream.partial.extend(stream.pipe.read_waiting());
                feed.abandoned.set(()).ok();
            }
        }
        self.close_feed();
    }
}
