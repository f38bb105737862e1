//! A running command, and the ending of everything that it started.

use std::{
    cell::OnceCell, fs::File, io, os::fd::OwnedFd, path::PathBuf, process::ExitStatus, rc::Rc,
    time::Duration,
};

use rustix::process::Pid;
use tokio::{
    net::unix::pipe::{Receiver, Sender},
    sync::SetOnce,
};

use super::{Launch, orphans, spawn::spawn};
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
    mark: String,
    absent: Vec<PathBuf>,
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
        let mark = format!("{:016x}", fastrand::u64(..));
        launch.variables.insert(orphans::MARK.into(), (&mark).into());
        orphans::adopt()?;
        let (pipes, streams) = Pipes::open(launch.null_input, errors)?;
        let pid = spawn(&launch, streams)?;
        Ok((Self { pid, mark, absent: launch.absent, exit: orphans::expect(pid) }, pipes))
    }

    pub async fn exit(&self) -> ExitStatus {
        *self.exit.wait().await
    }

    /// Whether the command, or anything that it started, still runs.
    pub fn is_alive(&self) -> bool {
        self.exit.get().is_none() || !orphans::family(self.pid, &self.mark).is_empty()
    }

    /// Asks the command and its descendants to end, then makes them.
    pub async fn end(&self) {
        orphans::end(|| {
            let leader = self.exit.get().is_none().then_some(self.pid);
            orphans::family(self.pid, &self.mark).into_iter().chain(leader).collect()
        })
        .await;
        tokio::time::timeout(Duration::from_secs(1), self.exit()).await.ok();
    }

    /// Sets aside the git settings that the command made, and says so.
    pub fn undo_settings(&self) -> Option<String> {
        let made = self
            .absent
            .iter()
            .filter(|path| std::fs::rename(path, path.with_added_extension("refused")).is_ok());
        let names: Vec<_> = made.map(|path| path.display().to_string()).collect();
        (!names.is_empty())
            .then(|| format!("The sandbox renamed protected {} to *.refused", names.join(", ")))
    }
}
