//! Starts a program in a session of its own, so that it cannot reach Wrench's terminal.

use std::{io, os::fd::OwnedFd};

use rustix::process::Pid;

use super::Launch;

/// Wrench may have been started with these ignored, by `nohup` or `&`, and Ctrl+C would then do nothing.
fn heed_terminal_signals() {
    for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP] {
        // SAFETY: a system call that installs no handler.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

/// `streams` are its stdin, stdout and stderr. The caller reaps it.
#[cfg(target_os = "linux")]
pub(super) fn spawn(launch: &Launch, streams: [OwnedFd; 3]) -> io::Result<Pid> {
    use std::{ffi::CString, os::unix::ffi::OsStrExt};

    use rustix::{process, stdio};

    let program = launch.program.as_os_str();
    let cwd = CString::new(launch.cwd.as_os_str().as_bytes())?;
    let words =
        [program.as_bytes()].into_iter().chain(launch.arguments.iter().map(String::as_bytes));
    let words = words.map(CString::new).collect::<Result<Vec<_>, _>>()?;
    let pairs = launch
        .variables
        .iter()
        .map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'='));
    let pairs = pairs.map(CString::new).collect::<Result<Vec<_>, _>>()?;
    let [argv, envp] = [&words, &pairs].map(|texts| {
        texts.iter().map(|it| it.as_ptr()).chain([std::ptr::null()]).collect::<Vec<_>>()
    });

    let prepare = || {
        stdio::dup2_stdin(&streams[0])?;
        stdio::dup2_stdout(&streams[1])?;
        stdio::dup2_stderr(&streams[2])?;
        process::chdir(cwd.as_c_str())?;
        launch.confine.as_ref().map_or(Ok(()), |confine| confine())?;
        process::setsid()?;
        if launch.terminal.is_some() {
            process::ioctl_tiocsctty(stdio::stdin())?;
            heed_terminal_signals();
        }
        Ok(process::set_parent_process_death_signal(Some(process::Signal::KILL))?)
    };
    // SAFETY: `prepare` makes only system calls, on data made above. Both lists end in null.
    unsafe { super::vfork::start(&prepare, &argv, &envp) }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn spawn(launch: &Launch, [input, output, errors]: [OwnedFd; 3]) -> io::Result<Pid> {
    use std::os::unix::process::CommandExt;

    let mut command = std::process::Command::new(&launch.program);
    command.args(&launch.arguments).current_dir(&launch.cwd).env_clear().envs(&launch.variables);
    command.stdin(input).stdout(output).stderr(errors);
    let has_terminal = launch.terminal.is_some();
    let prepare = move || {
        rustix::process::setsid()?;
        if has_terminal {
            rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
            heed_terminal_signals();
        }
        Ok(())
    };
    // SAFETY: only system calls, which are allowed between fork and exec.
    unsafe { command.pre_exec(prepare) };
    Ok(Pid::from_child(&command.spawn()?))
}
