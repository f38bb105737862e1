//! A server that runs as a child: its messages, and apart from them all else that it prints.

use std::{borrow::Cow, cell::RefCell, collections::VecDeque, rc::Rc, sync::LazyLock};

use regex::{Captures, Regex};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream},
    net::unix::pipe::{Receiver, Sender},
};

use super::assignment::Assignment;
use crate::{
    app::ServerSpec,
    host::capture::Pipe,
    kernel::{Result, Scope, error, text},
    process::{Child, Errors, Pipes},
    sandbox::{Actor, Invocation, PermissionMode, Reach},
};

pub(super) const MAX_MESSAGE: usize = 16 << 20;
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
    pub input: Sender,
}

/// Whose rights the server runs with. The user's own is a program of theirs, like any that they start.
fn authority(assignment: &Assignment) -> Result<(Actor, Reach)> {
    let rights = assignment.rights()?;
    Ok(match assignment.server.sponsor {
        Some(_) => (assignment.ctx.actor_with(&rights), Reach::Confined),
        None => (Actor { rights, mode: PermissionMode::Full, read_only: false }, Reach::Unconfined),
    })
}

/// It ends, with all that it started, when `scope` does.
pub(super) async fn start(
    assignment: &Assignment,
    spec: &ServerSpec,
    scope: &Rc<Scope>,
    log: &Rc<Log>,
) -> Result<Started> {
    let sandbox = &assignment.ctx.runtime().sandbox;
    let (actor, reach) = authority(assignment)?;
    let invocation = Invocation {
        program: &sandbox.locate(spec.command.as_deref().unwrap_or_default())?,
        arguments: spec.args.as_deref().unwrap_or_default(),
        cwd: &sandbox.places.workspace,
        variables: &spec.env.clone().unwrap_or_default(),
        null_input: false,
        terminal: None,
        matched_secrets: &sandbox.match_secrets(&actor, reach).await?,
        proxied: None,
        is_server: true,
    };
    let launch = sandbox.launch(&actor, reach, &invocation)?;
    let (child, Pipes { input, output, errors }, _) =
        Child::spawn_in(scope, "process", launch, Errors::Apart, None)?;
    let (messages, forwarded) = tokio::io::duplex(64 << 10);
    let log = log.clone();
    scope.spawn("", async move {
        let mut errors = Pipe(errors);
        tokio::join!(sift(output, forwarded, &log), errors.pump(|bytes| log.push(bytes)));
    })?;
    Ok(Started { child, messages, input: input.ok_or_else(|| error!(Failed, "it has no input"))? })
}

/// Passes on the messages, and logs all else, which the SDK would answer with errors.
async fn sift(stdout: Receiver, mut messages: DuplexStream, log: &Log) -> Option<()> {
    #[derive(serde::Deserialize)]
    struct Envelope {
        #[serde(rename = "jsonrpc")]
        _version: serde::de::IgnoredAny,
    }
    // A line past the limit goes on in pieces, so that the SDK fails the request that it answers.
    let mut stdout = BufReader::new(stdout);
    let mut oversized = None;
    loop {
        let mut piece = Vec::new();
        (&mut stdout)
            .take(MAX_MESSAGE as u64)
            .read_until(b'\n', &mut piece)
            .await
            .ok()
            .filter(|it| *it > 0)?;
        let text = String::from_utf8_lossy(&piece);
        let is_whole = piece.ends_with(b"\n");
        let start = match oversized {
            Some(is_message) => bool::then_some(is_message, 0),
            None => text.find('{').filter(|at| {
                !is_whole || serde_json::from_str::<Envelope>(text.split_at(*at).1).is_ok()
            }),
        };
        oversized = (!is_whole).then_some(start.is_some());
        let (noise, message) = text.split_at(start.unwrap_or(text.len()));
        log.push(text::without_bom(noise).as_bytes());
        messages.write_all(without_half_characters(message).as_bytes()).await.ok()?;
    }
}

/// A server in JavaScript that cuts a string may send half a surrogate pair, which is no text in Rust.
fn without_half_characters(json: &str) -> Cow<'_, str> {
    const ESCAPE: &str =
        r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})";
    static ESCAPES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(ESCAPE).expect("a fixed pattern"));
    ESCAPES
        .replace_all(json, |it: &Captures<'_>| it.get(1).map_or(&it[0], |_| "\u{fffd}").to_owned())
}
