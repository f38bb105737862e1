//! What happens when Wrench has a bug.

use crate::ui;

const PANICKED: i32 = 101;

/// A panic on the main thread gives the terminal back and ends Wrench, since no task can be trusted after
/// it. The log is whole up to then. A panic on another thread is an error of the work that it did.
pub fn install_hook() {
    let main = std::thread::current().id();
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().id() != main {
            return report(panic);
        }
        ui::restore_terminal();
        report(panic);
        ui::err(
            "wrench: this is a bug. The session is saved, and `wrench --continue` goes on with it",
        );
        std::process::exit(PANICKED);
    }));
}

/// Lets a test cause a panic, with SIGUSR1.
#[cfg(debug_assertions)]
pub fn listen_for_test() {
    use tokio::signal::unix::{SignalKind, signal};

    if std::env::var_os("WRENCH_TEST_PANIC").is_some()
        && let Ok(mut signals) = signal(SignalKind::user_defined1())
    {
        tokio::task::spawn_local(async move {
            signals.recv().await;
            panic!("a test asked for this");
        });
    }
}
