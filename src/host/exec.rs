//! `ctx.exec`: child processes, confined to the plugin's rights or the session's.

use std::{os::fd::OwnedFd, path::PathBuf, rc::Rc};

use tokio::{io::AsyncWriteExt, task::spawn_local, time::timeout};

use super::{
    Ctx, Methods,
    arguments::duration,
    capture::{Capture, Pipe},
    command_network::CommandNetwork,
    emulator::Size,
    exec_options::{DEFAULT_OUTPUT, Options},
    line_watch::LineWatch,
    methods,
    network_policy::Reports,
    output_feed::{OutputFeed, Streams},
    process::{DRAIN_TIMEOUT, Process, Reading, release, status_value},
    terminal::Terminal,
    terminal_input::InputGuard,
};
use crate::{
    agent::{Approval, ApprovalKind, Authority, Call, Grant},
    kernel::{Effect, Result, Value, bail, error, object, text, within},
    process::{Child, Errors, Pipes, Pty},
    sandbox::{Actor, Invocation, PermissionMode, Reach},
    shell,
};

pub const METHODS: Methods<Ctx> = methods!(later: run, spawn);

const TERMINAL_ROWS: f64 = 40.0;
const TERMINAL_COLUMNS: f64 = 120.0;
const AS_A_LIST: &str =
    "\n  or give the command as a list, such as { \"git\", \"status\" }, and declare that program";

pub(super) enum Stdin {
    Empty,
    Pipe,
    Terminal { end: OwnedFd, path: PathBuf },
}

pub(super) struct Started {
    pub child: Rc<Child>,
    pub effect: Effect,
    pipes: Pipes,
    line: String,
    pub reach: Reach,
    blocked: Rc<Reports>,
}

pub(super) struct Command {
    /// As a shell would take it.
    line: String,
    program: PathBuf,
    arguments: Vec<String>,
}

impl Ctx {
    /// Fails unless the plugin may run it.
    pub(super) fn permitted_command(&self, command: &Value) -> Result<Command> {
        let sandbox = self.sandbox();
        let rights = self.rights();
        let (line, words) = match command.as_text() {
            Some(line) => {
                (line.to_string(), vec!["bash".to_owned(), "-c".to_owned(), line.into_owned()])
            }
            None => command.decode::<Vec<String>>().map(|words| {
                (words.iter().map(|it| shell::quote(it)).collect::<Vec<_>>().join(" "), words)
            })?,
        };
        let Some((name, arguments)) = words.split_first() else {
            bail!(Invalid, "the command is empty")
        };
        if words.iter().any(|word| word.contains('\0') || word.len() >= 128 << 10) {
            bail!(
                Invalid,
                "a command has no NUL, and is shorter than 128 KB; put long text in a file"
            );
        }
        let program = sandbox.locate(name);
        let is_declared =
            |it: &String| it == name || program.is_ok() && sandbox.locate(it) == program;
        if !rights.declared.exec.is_session()
            && !rights.declared.exec.list().iter().any(is_declared)
        {
            let mut error = rights.missing("run", "exec", name);
            error.message.extend(command.as_text().map(|_| AS_A_LIST));
            return Err(error);
        }
        Ok(Command { line, program: program?, arguments: arguments.to_vec() })
    }

    pub(super) async fn start(
        &self,
        command: &Value,
        options: &Options,
        stdin: Stdin,
    ) -> Result<Started> {
        let sandbox = self.sandbox();
        let Command { line, program, arguments } = self.permitted_command(command)?;
        let lease = self.identity.allowances.process()?;

        let cwd = sandbox.resolve(options.cwd.as_deref().unwrap_or("."))?;
        let reach = self.reach(&self.actor(), &line, options).await?;
        let variables = options.variables();
        let loopback = sandbox.proxied_loopback(&self.actor(), reach)?;
        let invocation = Invocation {
            program: &program,
            arguments: &arguments,
            cwd: &cwd,
            variables: &variables,
            null_input: matches!(stdin, Stdin::Empty),
            terminal: match &stdin {
                Stdin::Terminal { path, .. } => Some(path),
                _ => None,
            },
            matched_secrets: &sandbox.match_secrets(&self.actor(), reach).await?,
            proxied: loopback.as_ref(),
            is_server: false,
        };
        let mut launch = sandbox.launch(&self.actor(), reach, &invocation)?;
        if let Stdin::Terminal { end, .. } = stdin {
            launch.terminal = Some(end);
        }
        let network = loopback.map(|it| CommandNetwork::open(self, &it, &line)).transpose()?;
        if let Some(network) = &network {
            network.set_variables(&mut launch, &variables);
        }
        let errors = if options.merge { Errors::WithOutput } else { Errors::Apart };
        let (child, pipes, effect) =
            Child::spawn_in(&self.scope, "process", launch, errors, Some(lease))?;
        let blocked = network.map(|it| it.serve(&child)).unwrap_or_default();
        Ok(Started { child, effect, pipes, line, reach, blocked })
    }

    /// What the sandbox kept from a confined command that printed this.
    fn blocked(&self, options: &Options, output: &[u8]) -> Vec<String> {
        let sandbox = self.sandbox();
        let cwd = sandbox.resolve(options.cwd.as_deref().unwrap_or(".")).unwrap_or_default();
        [sandbox.blocked_files(&self.actor(), &cwd, output), sandbox.limits().reached(output)]
            .concat()
    }

    async fn reach(&self, actor: &Actor, line: &str, options: &Options) -> Result<Reach> {
        if !actor.rights.may_leave_sandbox() {
            return Ok(Reach::Confined);
        }
        let session = actor.rights.declared.exec.is_session();
        let is_free = actor.mode == PermissionMode::Full && actor.may_change();
        if is_free && session {
            return Ok(Reach::Unconfined);
        }
        if session && actor.may_change() && options.is_plain() && is_persons_own(line) {
            return Ok(Reach::Unconfined);
        }
        let wish = options.unconfined.as_ref().filter(|_| session);
        let (reason, can_confine) = match (self.sandbox().confinement(), wish) {
            (Ok(_), None) => return Ok(Reach::Confined),
            (Err(_), _) if is_free => return Ok(Reach::Unconfined),
            (Err(why), _) => {
                (format!("nothing limits what it reads, writes or connects to, since {why}"), false)
            }
            (Ok(_), Some(reason)) => {
                actor.require_change("run a command outside the sandbox")?;
                (text::excerpt(reason, 1000), true)
            }
        };
        let cwd = options.cwd.iter().map(|cwd| format!("# in {cwd}\n"));
        let variables = options.env.iter().map(|(name, value)| format!("# with {name}={value}\n"));
        let input = options.stdin.iter().map(|input| format!("# with the input {input:?}\n"));
        let approval = Approval {
            kind: ApprovalKind::Command,
            subject: line.to_owned(),
            title: "run a command outside the sandbox".to_owned(),
            detail: cwd.chain(variables).chain(input).chain([line.to_owned()]).collect(),
            reason: Some(reason),
            plugin: self.scope.owner.clone(),
            authority: if actor.may_change() { Authority::Anyone } else { Authority::PromptOnly },
            prefix: None,
        };
        let grant = self.approve(approval).await?;
        Ok(if grant == Grant::Flag && can_confine { Reach::Wide } else { Reach::Unconfined })
    }
}

/// Whether a person has just typed this very line, and it comes in a call that has passed the gate.
fn is_persons_own(line: &str) -> bool {
    Call::waiting().is_some_and(|call| call.agent.own_command.claim(line))
}

/// Ends the command if its `run` is dropped before it has finished.
pub(super) struct Unfinished(pub Option<(Rc<Child>, Vec<Effect>)>);

impl Drop for Unfinished {
    fn drop(&mut self) {
        if let Some((child, effects)) = self.0.take() {
            spawn_local(async move {
                child.end().await;
                effects.iter().for_each(Effect::forget);
            });
        }
    }
}

async fn run(ctx: Rc<Ctx>, (command, options): (Value, Option<Options>)) -> Result<Value> {
    let options = options.unwrap_or_default();
    if options.raw {
        bail!(Invalid, "`raw` is for exec.spawn; with exec.run, raise `max_bytes` instead");
    }
    if options.terminal || options.watch.is_some() {
        bail!(Invalid, "`terminal` and `watch` are for exec.spawn");
    }
    let time_limit = duration(options.timeout.unwrap_or(120_000.0))?;
    let _charge = ctx.identity.budget.charge(options.max_bytes().saturating_sub(DEFAULT_OUTPUT))?;
    let text = options.stdin.clone();
    let stdin = if text.is_some() { Stdin::Pipe } else { Stdin::Empty };
    let Started { child, effect, pipes, reach, blocked, .. } =
        ctx.start(&command, &options, stdin).await?;
    let confined = reach != Reach::Unconfined;
    let feed = options.output.clone().map(OutputFeed::start);
    let mut streams = Streams::new(Pipe(Some(pipes.output)), Pipe(pipes.errors), feed.as_ref());
    // A cancelled call waits for its scope, and so for the command to be gone and its output delivered.
    let of_call = Call::waiting_scope(&ctx.scope);
    let ending = child.clone();
    let delivery = of_call.as_ref().zip(feed.clone());
    let delivery = delivery
        .and_then(|(scope, feed)| scope.slow_effect("", async move { feed.settle().await }).ok());
    let waiter =
        of_call.and_then(|scope| scope.slow_effect("", async move { ending.end().await }).ok());
    let mut unfinished =
        Unfinished(Some((child.clone(), waiter.iter().chain([&effect]).cloned().collect())));
    if let Some((mut input, text)) = pipes.input.zip(text) {
        spawn_local(async move { input.write_all(&text).await });
    }

    let limit = options.max_bytes();
    let mut out = Capture::new(limit, Some(ctx.sandbox()));
    let mut err = Capture::new(limit, None);
    let mut timed_out = false;
    let status = {
        let Streams { stdout, stderr } = &mut streams;
        let mut pump = std::pin::pin!(async {
            tokio::join!(stdout.pump(|it| out.push(it)), stderr.pump(|it| err.push(it)))
        });
        let mut exit = std::pin::pin!(async {
            // The limit stands still while the user is asked about a host.
            timed_out = within(time_limit, async { Ok(child.exit().await) }).await.is_err();
            if timed_out {
                child.end().await;
            }
            child.exit().await
        });
        tokio::select! {
            _ = &mut pump => exit.await,
            status = &mut exit => timeout(DRAIN_TIMEOUT, pump).await.map_or(status, |_| status),
        }
    };
    streams.close_feed();
    unfinished.0 = None;
    waiter.iter().for_each(Effect::forget);
    let leftover = child.is_alive();
    child.repair();
    let mut notes = ctx.sandbox().take_notes();
    notes.extend(child.warning.clone());
    let note = (!notes.is_empty()).then(|| notes.join(". "));
    if leftover {
        // Closing the pipes would kill a background server at its next line of output.
        spawn_local(async move {
            let Streams { stdout, stderr } = &mut streams;
            tokio::join!(stdout.pump(|_| {}), stderr.pump(|_| {}));
            release(&child, &effect).await;
        });
    } else {
        effect.forget();
    }
    if let Some(feed) = feed {
        let delivered = feed.delivered().await;
        delivery.iter().for_each(Effect::forget);
        delivered?;
    }
    let stdout = out.text();
    let stderr = err.text();
    let mut blocked = blocked.take();
    if confined {
        let files = ctx.blocked(&options, &[&stdout[..], &stderr].join(&b'\n'));
        blocked.extend(files.iter().map(|reason| format!("the sandbox stopped this: {reason}")));
    }
    Ok(status_value(status).merged(&object! {
        "stdout": stdout,
        "stderr": stderr,
        "blocked": blocked.into_iter().map(Value::from).collect::<Value>(),
        "timed_out": timed_out,
        "omitted": out.omitted() + err.omitted(),
        "spill": out.spill.as_ref().map(|(_, path)| path.as_path()),
        "leftover": leftover,
        "confined": confined,
        "note": note,
    }))
}

async fn spawn(ctx: Rc<Ctx>, (command, options): (Value, Option<Options>)) -> Result<Value> {
    let mut options = options.unwrap_or_default();
    if options.output.is_some() {
        bail!(Invalid, "`output` is for exec.run; with exec.spawn, call the process's `read`");
    }
    if options.raw && (options.terminal || options.watch.is_some()) {
        bail!(Invalid, "`raw` goes with neither `terminal` nor `watch`; leave one out");
    }
    options.merge |= !options.raw;
    let watch = options.watch.as_deref().map(LineWatch::new).transpose()?;
    let limit = options.max_bytes();
    let (started, reading) = if options.terminal {
        start_on_terminal(ctx, &command, &options).await?
    } else {
        let reading = if options.raw { Reading::Block } else { Reading::Cut };
        (ctx.start(&command, &options, Stdin::Pipe).await?, reading)
    };
    let Started { child, effect, pipes, reach, blocked, .. } = started;
    let process = Process::open(child, pipes, effect, reading, watch, limit, blocked);
    Ok(process.merged(&object! { "confined": reach != Reach::Unconfined }))
}

async fn start_on_terminal(
    ctx: Rc<Ctx>,
    command: &Value,
    options: &Options,
) -> Result<(Started, Reading)> {
    let failure = |cause| error!(Failed, "cannot make a terminal: {cause}");
    let pty = Pty::open().map_err(failure)?;
    let size = Size::new(TERMINAL_ROWS, TERMINAL_COLUMNS)?;
    let (terminal, pipes) =
        Terminal::open(pty.own_end, size, options.max_bytes()).map_err(failure)?;
    let could_change = ctx.actor().may_change();
    let stdin = Stdin::Terminal { end: pty.program_end, path: pty.path };
    let mut started = ctx.start(command, options, stdin).await?;
    started.pipes = pipes;
    // The mode may have changed while the command was being started.
    let may_change = could_change || ctx.actor().may_change();
    let guard = InputGuard { ctx, line: started.line.clone(), reach: started.reach, may_change };
    Ok((started, Reading::Terminal(terminal, guard)))
}
