//! The handle that `exec.spawn` returns: a running command's input, output and end.

use std::{
    cell::RefCell, os::unix::process::ExitStatusExt, process::ExitStatus, rc::Rc, time::Duration,
};

use bytes::Bytes;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::unix::pipe::{Receiver, Sender},
    sync::{Mutex, Notify, SetOnce, mpsc},
    task::spawn_local,
    time::timeout,
};

use super::{
    Methods,
    arguments::duration,
    capture::{Capture, Pipe},
    emulator::Size,
    line_watch::LineWatch,
    methods,
    network_policy::Reports,
    terminal::Terminal,
    terminal_input::InputGuard,
};
use crate::{
    kernel::{Effect, Result, Value, error, object},
    process::{Child, Pipes},
};

const METHODS: Methods<Process> = methods!(now: blocked; later: read, read_stderr, matched, write, close_input, wait, kill, screen, resize);

/// How long output is still read after the command has exited, in case a background child holds
/// the pipe.
pub(super) const DRAIN_TIMEOUT: Duration = Duration::from_millis(50);
const RAW_CHUNK_BYTES: usize = 64 << 10;
const MAX_UNREAD_RAW_CHUNKS: usize = 16;

/// How output is read, and what happens when the command prints faster than the plugin reads.
pub(super) enum Reading {
    /// The middle of the unread output is left out.
    Cut,
    /// The command waits.
    Block,
    /// As `Cut`, once it has been drawn.
    Terminal(Rc<Terminal>, InputGuard),
}

/// Output of which only the start and the end are kept between two reads.
struct CapturedStream {
    limit: usize,
    unread: RefCell<Capture>,
    ended: SetOnce<()>,
    changed: Notify,
    watch: Option<LineWatch>,
}

impl CapturedStream {
    fn new(limit: usize, watch: Option<LineWatch>) -> Rc<Self> {
        Rc::new(Self {
            limit,
            unread: RefCell::new(Capture::new(limit, None)),
            ended: SetOnce::new(),
            changed: Notify::new(),
            watch,
        })
    }

    async fn fill(self: Rc<Self>, mut pipe: Pipe) {
        pipe.pump(|bytes| self.push(bytes)).await;
        self.end();
    }

    async fn fill_from_terminal(self: Rc<Self>, terminal: Rc<Terminal>, output: Receiver) {
        terminal.pump(output, |bytes| self.push(bytes)).await;
        self.end();
    }

    fn push(&self, bytes: &[u8]) {
        self.unread.borrow_mut().push(bytes);
        if let Some(watch) = &self.watch {
            watch.push(bytes);
        }
        self.changed.notify_waiters();
    }

    fn end(&self) {
        self.ended.set(()).ok();
        self.changed.notify_waiters();
    }

    fn take(&self) -> Vec<u8> {
        self.unread.replace(Capture::new(self.limit, None)).text()
    }

    async fn read(&self, wait: Duration) -> Option<Vec<u8>> {
        let mut output = self.take();
        if output.is_empty() && !self.ended.initialized() {
            timeout(wait, self.changed.notified()).await.ok();
            output = self.take();
        }
        let is_over = output.is_empty() && self.ended.initialized();
        (!is_over).then_some(output)
    }
}

/// Output that is handed on byte for byte. While its queue is full, nothing reads the pipe.
struct RawStream {
    chunks: Mutex<mpsc::Receiver<Vec<u8>>>,
}

impl RawStream {
    /// Ends with the pipe, or once the plugin has let go of the handle.
    async fn fill(mut pipe: Receiver, queue: mpsc::Sender<Vec<u8>>) {
        let mut block = vec![0; RAW_CHUNK_BYTES];
        while let Ok(length @ 1..) = pipe.read(&mut block).await {
            if queue.send(block[..length].to_vec()).await.is_err() {
                return;
            }
        }
    }

    async fn read(&self, wait: Duration) -> Option<Vec<u8>> {
        let receive = async {
            let mut chunks = self.chunks.lock().await;
            let mut output = chunks.recv().await?;
            while let Ok(chunk) = chunks.try_recv() {
                output.extend(chunk);
            }
            Some(output)
        };
        timeout(wait, receive).await.unwrap_or(Some(Vec::new()))
    }
}

enum Stdout {
    Captured(Rc<CapturedStream>),
    Raw(RawStream),
}

pub(super) struct Process {
    child: Rc<Child>,
    input: Rc<Mutex<Option<Sender>>>,
    terminal: Option<Rc<Terminal>>,
    input_guard: Option<InputGuard>,
    stdout: Stdout,
    /// Ends at once where stderr is merged into stdout.
    stderr: Rc<CapturedStream>,
    /// Set once both pipes have been read to their end.
    drained: Rc<SetOnce<()>>,
    blocked: Rc<Reports>,
}

impl Process {
    fn terminal(&self) -> Result<&Terminal> {
        let missing = || error!(Invalid, "it has no terminal; give exec.spawn `terminal = true`");
        self.terminal.as_deref().ok_or_else(missing)
    }

    /// Starts to read the command's output, and returns the handle as a table.
    pub fn open(
        child: Rc<Child>,
        pipes: Pipes,
        effect: Effect,
        reading: Reading,
        watch: Option<LineWatch>,
        limit: usize,
        blocked: Rc<Reports>,
    ) -> Value {
        let pid = child.pid.as_raw_pid();
        let mut own_terminal = None;
        let mut input_guard = None;
        let (stdout, reading_stdout) = match reading {
            Reading::Terminal(terminal, guard) => {
                own_terminal = Some(terminal.clone());
                input_guard = Some(guard);
                let stream = CapturedStream::new(limit, watch);
                let reading =
                    spawn_local(stream.clone().fill_from_terminal(terminal, pipes.output));
                (Stdout::Captured(stream), reading)
            }
            Reading::Cut => {
                let stream = CapturedStream::new(limit, watch);
                let reading = spawn_local(stream.clone().fill(Pipe(Some(pipes.output))));
                (Stdout::Captured(stream), reading)
            }
            Reading::Block => {
                let (queue, chunks) = mpsc::channel(MAX_UNREAD_RAW_CHUNKS);
                let reading = spawn_local(RawStream::fill(pipes.output, queue));
                (Stdout::Raw(RawStream { chunks: Mutex::new(chunks) }), reading)
            }
        };
        let stderr = CapturedStream::new(limit, None);
        let input = Rc::new(Mutex::new(pipes.input));
        let drained = Rc::new(SetOnce::new());
        let process = Rc::new(Self {
            child: child.clone(),
            input: input.clone(),
            terminal: own_terminal,
            input_guard,
            stdout,
            stderr: stderr.clone(),
            drained: drained.clone(),
            blocked,
        });
        spawn_local(async move {
            stderr.fill(Pipe(pipes.errors)).await;
            reading_stdout.await.ok();
            drained.set(()).ok();
            release(&child, &effect).await;
            // Held so far because a command may end when its input closes, which the collection of
            // a forgotten handle must not cause.
            drop(input);
        });
        METHODS.table(&process, "process").merged(&object! { "pid": pid })
    }
}

/// Drops the effect once there is nothing left for it to end.
pub(super) async fn release(child: &Child, effect: &Effect) {
    child.exit().await;
    while child.is_alive() {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    child.repair();
    effect.forget();
}

pub(super) fn status_value(status: ExitStatus) -> Value {
    object! { "code": status.code(), "signal": status.signal() }
}

fn blocked(process: &Rc<Process>, (): ()) -> Result<Value> {
    Ok(Value::of(&process.blocked.take()))
}

async fn read(process: Rc<Process>, (ms,): (Option<f64>,)) -> Result<Option<Vec<u8>>> {
    let wait = duration(ms.unwrap_or(0.0))?;
    Ok(match &process.stdout {
        Stdout::Captured(stream) => stream.read(wait).await,
        Stdout::Raw(stream) => stream.read(wait).await,
    })
}

async fn read_stderr(process: Rc<Process>, (ms,): (Option<f64>,)) -> Result<Option<Vec<u8>>> {
    Ok(process.stderr.read(duration(ms.unwrap_or(0.0))?).await)
}

async fn matched(process: Rc<Process>, (ms,): (Option<f64>,)) -> Result<Option<String>> {
    if let Stdout::Captured(stream) = &process.stdout
        && let Some(watch) = &stream.watch
    {
        return Ok(watch.take(duration(ms.unwrap_or(f64::MAX))?, &stream.ended).await);
    }
    Err(error!(Invalid, "nothing is watched for; give exec.spawn a pattern as `watch`"))
}

async fn write(process: Rc<Process>, (data,): (Bytes,)) -> Result<()> {
    if let Some(guard) = &process.input_guard {
        guard.check(&data).await?;
    }
    let mut input = process.input.lock().await;
    let input = input.as_mut().ok_or_else(|| error!(Invalid, "its input is closed"))?;
    input
        .write_all(&data)
        .await
        .map_err(|cause| error!(Failed, "the process takes no more input: {cause}"))
}

async fn close_input(process: Rc<Process>, (): ()) -> Result<()> {
    process.input.lock().await.take();
    Ok(())
}

async fn wait(process: Rc<Process>, (ms,): (Option<f64>,)) -> Result<Option<Value>> {
    let Ok(status) = timeout(duration(ms.unwrap_or(f64::MAX))?, process.child.exit()).await else {
        return Ok(None);
    };
    timeout(DRAIN_TIMEOUT, process.drained.wait()).await.ok();
    Ok(Some(status_value(status)))
}

async fn kill(process: Rc<Process>, (): ()) -> Result<()> {
    process.child.end().await;
    Ok(())
}

async fn screen(process: Rc<Process>, (): ()) -> Result<Value> {
    process.terminal()?.screen().await
}

async fn resize(process: Rc<Process>, (rows, columns): (f64, f64)) -> Result<()> {
    process.terminal()?.resize(Size::new(rows, columns)?).await
}
