//! Keeps the start and end of a command's output, however much there is.

use std::{collections::VecDeque, fs::File, io::Write, path::PathBuf, rc::Rc};

use tokio::net::unix::pipe::Receiver;

use crate::sandbox::Sandbox;

const MAX_SPILL: usize = 64 << 20;

/// None once every writer has gone.
pub(super) struct Pipe(pub Option<Receiver>);

impl Pipe {
    /// Hands over all that comes, until every writer has gone. Safe to cancel.
    pub async fn pump(&mut self, mut keep: impl FnMut(&[u8])) {
        let mut block = Vec::with_capacity(64 << 10);
        while let Some(receiver) = &mut self.0 {
            block.clear();
            match tokio::io::AsyncReadExt::read_buf(receiver, &mut block).await {
                Ok(1..) => keep(&block),
                _ => self.0 = None,
            }
        }
    }

    /// What has been written and not yet read. It asks the system, since the runtime may not have heard yet.
    pub fn read_waiting(&self) -> Vec<u8> {
        let Some(receiver) = &self.0 else { return Vec::new() };
        let mut waiting = vec![0; rustix::io::ioctl_fionread(receiver).unwrap_or(0) as usize];
        let length = rustix::io::read(receiver, &mut waiting[..]).unwrap_or(0);
        waiting.truncate(length);
        waiting
    }
}

pub(super) struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    half: usize,
    total: usize,
    /// Set if all of the output is worth a file, once it no longer fits.
    spills: Option<Rc<Sandbox>>,
    pub spill: Option<(File, PathBuf)>,
}

impl Capture {
    pub fn new(limit: usize, spills: Option<Rc<Sandbox>>) -> Self {
        Self {
            head: Vec::new(),
            tail: VecDeque::new(),
            half: limit.div_ceil(2),
            total: 0,
            spills,
            spill: None,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if let Some(sandbox) = self.spills.take_if(|_| self.total + bytes.len() > 2 * self.half) {
            self.spill = self.begin_spill(&sandbox);
        }
        if let Some((file, _)) = &mut self.spill {
            file.write_all(&bytes[..bytes.len().min(MAX_SPILL.saturating_sub(self.total))]).ok();
        }
        self.total += bytes.len();
        let (first, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend(first);
        self.tail.extend(&rest[rest.len().saturating_sub(self.half)..]);
        self.tail.drain(..self.tail.len().saturating_sub(self.half));
    }

    fn begin_spill(&mut self, sandbox: &Sandbox) -> Option<(File, PathBuf)> {
        let made = tempfile::Builder::new()
            .prefix("output-")
            .suffix(".txt")
            .tempfile_in(sandbox.temp().ok()?);
        let (mut file, path) = made.ok()?.keep().ok()?;
        file.write_all(&[&self.head, &*self.tail.make_contiguous()].concat()).ok()?;
        Some((file, path))
    }

    pub fn omitted(&self) -> usize {
        self.total - self.head.len() - self.tail.len()
    }

    pub fn text(&mut self) -> Vec<u8> {
        let omitted = self.omitted();
        let tail = &*self.tail.make_contiguous();
        if omitted == 0 {
            return [&self.head, tail].concat();
        }
        let head = String::from_utf8_lossy(&self.head);
        let tail = String::from_utf8_lossy(tail);
        // A character that was cut in two decodes as a replacement sign.
        let head = head.trim_end_matches(char::REPLACEMENT_CHARACTER);
        let tail = tail.trim_start_matches(char::REPLACEMENT_CHARACTER);
        format!("{head}\n[{omitted} bytes omitted]\n{tail}").into_bytes()
    }
}
