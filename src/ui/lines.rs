//! Messages on stdin and stdout, one to a line. Each side has a thread, so a slow peer stalls nothing.

use std::{
    io::{BufRead, BufWriter, Read, Write},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use tokio::sync::mpsc;

use super::{jsonrpc, output::UNREAD};
use crate::kernel::text::without_bom;

const MAX_LINE: u64 = 32 << 20;
/// A peer that leaves this much unread counts as gone.
const MAX_BACKLOG: usize = 512 << 20;

#[derive(Clone)]
pub struct Writer {
    lines: std::sync::mpsc::Sender<String>,
    backlog: Arc<AtomicUsize>,
}

/// Blank lines are left out, and one that is too long is answered with an error.
pub fn open() -> (mpsc::Receiver<String>, Writer) {
    let ((lines, outgoing), (incoming, received)) = (std::sync::mpsc::channel(), mpsc::channel(16));
    let writer = Writer { lines, backlog: Arc::default() };
    let backlog = writer.backlog.clone();
    let refusals = writer.clone();
    std::thread::spawn(move || write(&outgoing, &backlog).inspect_err(|_| drop(UNREAD.set(()))));
    std::thread::spawn(move || read(&incoming, &refusals));
    (received, writer)
}

fn read(incoming: &mpsc::Sender<String>, refusals: &Writer) -> Option<()> {
    let mut stdin = std::io::stdin().lock();
    loop {
        let mut line = Vec::new();
        match (&mut stdin).take(MAX_LINE).read_until(b'\n', &mut line).ok()? as u64 {
            0 => return None,
            MAX_LINE if !line.ends_with(b"\n") => {
                stdin.skip_until(b'\n').ok()?;
                refusals.send(jsonrpc::refusal(jsonrpc::NO_REQUEST, "a message is at most 32 MB"));
            }
            _ if line.trim_ascii().is_empty() => {}
            _ => incoming
                .blocking_send(without_bom(&String::from_utf8_lossy(&line)).trim().to_owned())
                .ok()?,
        }
    }
}

fn write(
    outgoing: &std::sync::mpsc::Receiver<String>,
    backlog: &AtomicUsize,
) -> std::io::Result<()> {
    let mut stdout = BufWriter::with_capacity(64 << 10, std::io::stdout());
    for first in outgoing {
        let mut written = 0;
        for line in [first].into_iter().chain(outgoing.try_iter().take(1000)) {
            writeln!(stdout, "{line}")?;
            written += line.len();
        }
        stdout.flush()?;
        backlog.fetch_sub(written, Ordering::Relaxed);
    }
    Ok(())
}

impl Writer {
    pub fn send(&self, line: String) {
        match self.backlog.fetch_add(line.len(), Ordering::Relaxed) {
            MAX_BACKLOG.. => drop(UNREAD.set(())),
            _ => drop(self.lines.send(line)),
        }
    }

    /// Waits until all is written, or plainly never will be.
    pub async fn flush(&self) {
        let written = async {
            while self.backlog.load(Ordering::Relaxed) > 0 && !UNREAD.initialized() {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(5), written).await.ok();
    }
}
