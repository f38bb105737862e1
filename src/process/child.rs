//! A running command, and the ending of everything that it started.

use std::{
    cell::{Cell, OnceCell},
    fs::File,
    io,
    os::fd::OwnedFd,
    process::ExitStatus,
    rc::Rc,
    time::Duration,
};

use rustix::process::Pid;
use tokio::{
    net::unix::pipe::{Receiver, Sender},
    sync::SetOnce,
};

use super::{Launch, Repair, orphans, spawn::spawn, watchdog};
use crate::kernel::{Effect, Lease, Result, Scope, error};

/// Where a command's stderr goes.
#[derive(Clone, Copy)]
pub enum Errors {
    Apart,
    WithOutput,
}

/// Wrench's ends of a command's streams.
pub struct Pipes {
    pub input: Option<Sender>,
    pub output: Receiver,
    pub errors: Option<Receiver>,
}

impl Pipes {
    /// Also returns the command's ends.
    fn open(null_input: bool, errors: Errors) -> io::Result<(Self, [OwnedFd; 3])> {
        let inward = || -> io::Result<(Receiver, OwnedFd)> {
            let (reader, writer) = io::pipe()?;
            Ok((Receiver::from_owned_fd(reader.into())?, writer.into()))
        };
        let (input, stdin) = if null_input {
            (None, File::open("/dev/null")?.into())
        } else {
            let (reader, writer) = io::pipe()?;
            (Some(Sender::from_owned_fd(writer.into())?), reader.into())
        };
        let (output, stdout) = inward()?;
        let (errors, stderr) = match errors {
            Errors::Apart => inward().map(|(ours, theirs)| (Some(ours), theirs))?,
            Errors::WithOutput => (None, stdout.try_clone()?),
        };
        Ok((Self { input, output, errors }, [stdin, stdout, stderr]))
    }
}

pub struct Child {
    pub pid: Pid,
    pub warning: Option<String>,
    mark: String,
    session: Cell<Option<watchdog::Session>>,
    repairs: Cell<Vec<Repair>>,
    exit: Rc<SetOnce<ExitStatus>>,
}

impl Child {
    /// Starts a command that ends with `scope`. The effect comes first, so that it is never without an owner.
    /// `lease` is held for as long as the effect.
    pub fn spawn_in(
        scope: &Rc<Scope>,
        label: &str,
        launch: Launch,
        errors: Errors,
        lease: Option<Lease>,
    ) -> Result<(Rc<Self>, Pipes, Effect)> {
        let slot: Rc<OnceCell<Rc<Self>>> = Rc::default();
        let owned = slot.clone();
        let effect = scope.slow_effect(label, async move {
            let _lease = lease;
            if let Some(child) = owned.get() {
                child.end().await;
            }
        })?;
        let program = launch.program.clone();
        let (child, pipes) = Self::start(launch, errors)
            .map_err(|cause| error!(Failed, "cannot start {}: {cause}", program.display()))
            .inspect_err(|_| effect.forget())?;
        Ok((slot.get_or_init(|| Rc::new(child)).clone(), pipes, effect))
    }

    fn start(mut launch: Launch, errors: Errors) -> io::Result<(Self, Pipes)> {
        let mark = format!("{}{:016x}", *watchdog::RUN, fastrand::u64(..));
        launch.variables.insert(watchdog::MARK.into(), (&mark).into());
        orphans::adopt()?;
        let (pipes, mut streams) = Pipes::open(launch.null_input, errors)?;
        if let Some(terminal) = &launch.terminal {
            streams = [terminal.try_clone()?, terminal.try_clone()?, terminal.try_clone()?];
        }
        watchdog::ensure_running();
        let pid = spawn(&launch, streams)?;
        let session = Cell::new(Some(watchdog::Session::new(pid)));
        let repairs = Cell::new(launch.repairs);
        let exit = orphans::expect(pid);
        Ok((Self { pid, warning: launch.warning, mark, session, repairs, exit }, pipes))
    }

    pub async fn exit(&self) -> ExitStatus {
        *self.exit.wait().await
    }

    /// Whether the command, or anything that it started, still runs.
    pub fn is_alive(&self) -> bool {
        let is_alive =
            self.exit.get().is_none() || !orphans::family(self.pid, &self.mark).is_empty();
        if !is_alive {
            self.session.take();
        }
        is_alive
    }

    /// Asks the command and its descendants to end, then makes them.
    pub async fn end(&self) {
        orphans::end(|| {
            let leader = self.exit.get().is_none().then_some(self.pid);
            orphans::family(self.pid, &self.mark).into_iter().chain(leader).collect()
        })
        .await;
        tokio::time::timeout(Duration::from_secs(1), self.exit()).await.ok();
        self.repair();
    }

    /// Undoes the changes that the command may not make, such as to git's hooks and settings.
    pub fn repair(&self) {
        let repairs = self.repairs.take();
        // Asked first, so that nothing can make a change and end between the two.
        let is_needed_again = !repairs.is_empty() && self.is_alive();
        for repair in &repairs {
            repair();
        }
        if is_needed_again {
            self.repairs.set(repairs);
        }
    }
}
