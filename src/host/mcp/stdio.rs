//! A server that runs as a child: its messages, and apart from them all else that it prints.

use std::{cell::RefCell, collections::VecDeque, process::Stdio, rc::Rc};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, DuplexStream},
    net::unix::pipe::Receiver,
    process::ChildStdin,
};

use super::{Served, ServerSpec};
use crate::{
    host::capture::Pipe,
    kernel::{Result, Scope, bail, error, text},
    sandbox::{Actor, Allowed, Child, Mode, Permissions, Reach, Rights},
};

const KEPT: usize = 4096;

#[derive(Default)]
pub(super) struct Log(RefCell<VecDeque<u8>>);

impl Log {
    fn push(&self, bytes: &[u8]) {
        let mut log = self.0.borrow_mut();
        log.extend(&bytes[bytes.len().saturating_sub(KEPT)..]);
        let excess = log.len().saturating_sub(KEPT);
        log.drain(..excess);
    }

    pub fn text(&self) -> String {
        text::clean(String::from_utf8_lossy(self.0.borrow_mut().make_contiguous()).trim())
    }
}

pub(super) struct Started {
    pub child: Rc<Child>,
    pub messages: DuplexStream,
    pub input: ChildStdin,
}

/// Whose rights the server runs with. The user's own is a program of theirs, like any that they start.
fn authority(Served { ctx, server }: &Served) -> Result<(Actor, Reach)> {
    if let Some(sponsor) = &server.sponsor {
        return Ok((sponsor.actor(), Reach::Confined));
    }
    if ctx.sandbox().jail.is_some() {
        bail!(Denied, "a test of attached source starts no MCP server");
    }
    let declared = Permissions { exec: Allowed::Session, ..Permissions::default() };
    let rights = Rc::new(Rights::new(declared, &ctx.sandbox().places, ctx.rights().data.clone())?);
    Ok((Actor { rights, mode: Mode::Full, read_only: false }, Reach::Unconfined))
}

/// It ends, with all that it started, when `scope` does.
pub(super) fn start(served: &Served, spec: &ServerSpec, scope: &Rc<Scope>, log: &Rc<Log>) -> Result<Started> {
    let (sandbox, (actor, reach)) = (served.ctx.sandbox(), authority(served)?);
    let program = sandbox.locate(spec.command.as_deref().unwrap_or_default())?;
    let (arguments, variables) =
        (spec.args.as_deref().unwrap_or_default(), spec.env.clone().unwrap_or_default());
    let mut launch =
        sandbox.launch(&actor, reach, (&program, arguments), &sandbox.places.workspace, &variables, false)?;
    let no_pipe = |cause| error!(Failed, "cannot make a pipe: {cause}");
    let (mut stderr, [err, _]) = Pipe::open().map_err(no_pipe)?;
    let (stdout, out) = std::io::pipe().map_err(no_pipe)?;
    let stdout = Receiver::from_owned_fd(stdout.into()).map_err(no_pipe)?;
    launch.command.stdin(Stdio::piped()).stdout(out).stderr(err);
    let (child, input) = Child::spawn_in(scope, "process", launch).map(|(child, input, _)| (child, input))?;
    let ((messages, forwarded), log) = (tokio::io::duplex(64 << 10), log.clone());
    scope.spawn("", async move {
        tokio::join!(sift(stdout, forwarded, &log), stderr.pump(|bytes| log.push(bytes)));
    })?;
    Ok(Started { child, messages, input: input.ok_or_else(|| error!(Failed, "it has no input"))? })
}

/// Passes on the lines that start like a message, and logs the others.
async fn sift(mut stdout: Receiver, mut messages: DuplexStream, log: &Log) -> Option<()> {
    let (mut block, mut is_message) = (vec![0; 64 << 10], None);
    while let length @ 1.. = stdout.read(&mut block).await.ok()? {
        for piece in block[..length].split_inclusive(|byte| *byte == b'\n') {
            let opening = piece.strip_prefix("\u{feff}".as_bytes()).unwrap_or(piece).trim_ascii_start();
            is_message = is_message.or(opening.first().map(|first| *first == b'{'));
            match is_message {
                Some(true) => messages.write_all(piece).await.ok()?,
                _ => log.push(piece),
            }
            is_message.take_if(|_| piece.ends_with(b"\n"));
        }
    }
    None
}
