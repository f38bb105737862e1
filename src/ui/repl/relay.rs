//! Passes bytes between the terminal and the pseudo-terminal of a program that has been handed it.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::fd::OwnedFd,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    termios::{tcgetwinsize, tcsetwinsize},
};
use tokio_util::sync::CancellationToken;

/// How soon a resize or the program's end is noticed.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
const MAX_KEPT: usize = 256 << 10;
/// How much more is read once the program has ended, since what it left running may print for ever.
const LAST_READS: usize = 64;

/// Blocks until the program has ended. Returns the end of what it showed.
pub fn relay(pty: OwnedFd, ended: &CancellationToken) -> Vec<u8> {
    let mut shown = Vec::new();
    // It ends with an error once nothing holds the other end.
    copy(File::from(pty), ended, &mut shown).ok();
    shown
}

fn copy(mut pty: File, ended: &CancellationToken, shown: &mut Vec<u8>) -> io::Result<()> {
    rustix::io::ioctl_fionbio(&pty, true)?;
    let stdin = io::stdin();
    let mut block = [0; 8192];
    let mut unsent = Vec::new();
    let mut last_reads = 0;
    while last_reads < LAST_READS {
        let has_ended = ended.is_cancelled();
        tcsetwinsize(&pty, tcgetwinsize(&stdin)?)?;
        let wanted = if unsent.is_empty() { PollFlags::IN } else { PollFlags::IN | PollFlags::OUT };
        let mut waiting = [PollFd::new(&pty, wanted), PollFd::new(&stdin, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut waiting, Some(&TICK)))?;
        let [program, user] = waiting.map(|it| it.revents());

        if program.intersects(PollFlags::IN | PollFlags::HUP) {
            let length = pty.read(&mut block)?;
            let mut stdout = io::stdout().lock();
            stdout.write_all(&block[..length])?;
            stdout.flush()?;
            shown.extend_from_slice(&block[..length]);
            shown.drain(..shown.len().saturating_sub(MAX_KEPT));
            last_reads += usize::from(has_ended);
        } else if has_ended {
            break;
        }
        if program.contains(PollFlags::OUT) {
            let length = pty.write(&unsent)?;
            unsent.drain(..length);
        }
        if user.contains(PollFlags::IN) && !has_ended {
            let length = rustix::io::read(&stdin, &mut block)?;
            unsent.extend_from_slice(&block[..length]);
        }
    }
    Ok(())
}
