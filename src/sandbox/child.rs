//! A running command, and the ending of everything that it started.

use std::{
    cell::OnceCell, io, os::unix::process::CommandExt, path::PathBuf, process::ExitStatus, rc::Rc,
    time::Duration,
};

use rustix::process::{Pid, Signal};
use tokio::{process::ChildStdin, sync::watch};

use super::{Launch, orphans};
use crate::kernel::{Effect, Result, Scope, error};

pub struct Child {
    pub pid: Pid,
    mark: String,
    absent: Vec<PathBuf>,
    exit: watch::Receiver<Option<ExitStatus>>,
}

impl Child {
    /// Starts a command that ends with `scope`. The effect comes first, so that it is never without an owner.
    pub fn spawn_in(
        scope: &Rc<Scope>,
        label: &str,
        launch: Launch,
    ) -> Result<(Rc<Self>, Option<ChildStdin>, Effect)> {
        let slot: Rc<OnceCell<Rc<Self>>> = Rc::default();
        let owned = slot.clone();
        let effect = scope.slow_effect(label, async move {
            if let Some(child) = owned.get() {
                child.end().await;
            }
        })?;
        let (child, input) = Self::spawn(launch).inspect_err(|_| effect.forget())?;
        Ok((slot.get_or_init(|| Rc::new(child)).clone(), input, effect))
    }

    /// Starts the command in a session of its own, so that it has no terminal.
    fn spawn(launch: Launch) -> Result<(Self, Option<ChildStdin>)> {
        let Launch { mut command, absent } = launch;
        let mark = format!("{:016x}", fastrand::u64(..));
        command.env(orphans::MARK, &mark);
        // SAFETY: `detach` makes only system calls, which is all that is allowed between fork and exec.
        unsafe { command.pre_exec(detach) };
        orphans::adopt();
        let program = command.get_program().to_string_lossy().into_owned();
        let started = tokio::process::Command::from(command).spawn();
        let mut process = started.map_err(|cause| error!(Failed, "cannot start {program}: {cause}"))?;
        let pid = process.id().and_then(|id| Pid::from_raw(id as i32));
        let pid = pid.ok_or_else(|| error!(Failed, "{program} has no process id"))?;
        let input = process.stdin.take();
        let (announce, exit) = watch::channel(None);
        orphans::expect(pid);
        tokio::task::spawn_local(async move {
            let status = process.wait().await.unwrap_or_default();
            orphans::reaped(pid);
            announce.send_replace(Some(status));
        });
        Ok((Self { pid, mark, absent, exit }, input))
    }

    pub async fn exit(&self) -> ExitStatus {
        let mut exit = self.exit.clone();
        exit.wait_for(Option::is_some).await.ok().and_then(|status| *status).unwrap_or_default()
    }

    /// Whether the command, or anything that it started, still runs.
    pub fn is_alive(&self) -> bool {
        self.exit.borrow().is_none() || !orphans::family(self.pid, &self.mark).is_empty()
    }

    /// Asks the command and its descendants to end, then makes them.
    pub async fn end(&self) {
        orphans::end(|| {
            let leader = self.exit.borrow().is_none().then_some(self.pid);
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

fn detach() -> io::Result<()> {
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    Ok(())
}
