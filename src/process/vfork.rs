//! A child that borrows Wrench's memory until its `exec`, as under `posix_spawn`.
//!
//! `std` can confine a child only by way of `fork`, and copying Wrench's page tables takes half as long as a
//! whole `bash -c`.

use std::{
    ffi::{c_char, c_int, c_void},
    io,
    mem::{MaybeUninit, zeroed},
    ptr::{null, null_mut},
};

use rustix::process::{Pid, WaitOptions, waitpid};

const STACK: usize = 256 << 10;

struct ChildArgs<'a> {
    prepare: &'a dyn Fn() -> io::Result<()>,
    argv: &'a [*const c_char],
    envp: &'a [*const c_char],
    failure: Option<io::Error>,
}

/// This thread stands still until the child has called `exec`, or failed.
///
/// # Safety
/// `prepare` must not allocate, lock or unwind.
pub unsafe fn start(
    prepare: &dyn Fn() -> io::Result<()>,
    argv: &[*const c_char],
    envp: &[*const c_char],
) -> io::Result<Pid> {
    // For a script with no `#!`, `execvpe` copies `argv` to the stack. A u128 is aligned as a stack must be.
    let mut stack: Box<[MaybeUninit<u128>]> = Box::new_uninit_slice(STACK / 16 + argv.len());
    // SAFETY: the stack and the arguments outlast the child's use of them, and all zeroes is the empty set.
    let (pid, arguments) = unsafe {
        let mut arguments = ChildArgs { prepare, argv, envp, failure: None };
        let mut all = zeroed();
        let mut usual = zeroed();
        // No handler of Wrench's may run in the child, where it would act on Wrench's memory.
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut usual);
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        let pid = libc::clone(
            run,
            stack.as_mut_ptr_range().end.cast(),
            flags,
            (&raw mut arguments).cast(),
        );
        let pid = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error);
        libc::pthread_sigmask(libc::SIG_SETMASK, &usual, null_mut());
        (pid?, arguments)
    };
    let Some(failure) = arguments.failure else { return Ok(pid) };
    waitpid(Some(pid), WaitOptions::empty()).ok();
    Err(failure)
}

extern "C" fn run(arguments: *mut c_void) -> c_int {
    // SAFETY: `start` passed its arguments, and does not run meanwhile. The child's handlers are its own.
    unsafe {
        let arguments = &mut *arguments.cast::<ChildArgs<'_>>();
        for signal in 1..libc::SIGRTMIN() {
            let mut action: libc::sigaction = zeroed();
            libc::sigaction(signal, null(), &mut action);
            // Rust ignores SIGPIPE, which would pass to the program.
            if ![libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction)
                || signal == libc::SIGPIPE
            {
                libc::signal(signal, libc::SIG_DFL);
            }
        }
        arguments.failure = Some((arguments.prepare)().err().unwrap_or_else(|| {
            libc::sigprocmask(libc::SIG_SETMASK, &zeroed(), null_mut());
            libc::execvpe(arguments.argv[0], arguments.argv.as_ptr(), arguments.envp.as_ptr());
            io::Error::last_os_error()
        }));
        libc::_exit(127)
    }
}
