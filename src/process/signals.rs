//! Which signals a thread takes.

/// `how` is `SIG_BLOCK` or `SIG_UNBLOCK`. New threads and children start with their maker's mask.
pub fn mask(how: i32, signal: i32) {
    // SAFETY: the set is initialised before it is used, and outlives the calls.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(how, &set, std::ptr::null_mut());
    }
}
