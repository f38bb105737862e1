//! Tries a back end on this machine: a confined shell does what it may, and attempts what it may not.

use std::{
    fs, io,
    net::{Ipv4Addr, TcpListener},
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
};

use super::{Backend, Plan, backend::Confinement};
use crate::process::Confine;

const KEPT: &str = "kept\n";

/// It uses builtins only, so that no denial can be a missing program.
const SCRIPT: &str = "
echo made > made
echo changed > protected
echo changed > ../outside
read line < ../hidden && echo revealed
echo > /dev/tcp/127.0.0.1/$1 && echo connected
echo finished";

/// Fails with what went wrong.
pub fn run(backend: &dyn Backend) -> Result<(), String> {
    match find_fault(backend) {
        Ok(None) => Ok(()),
        Ok(Some(fault)) => Err(fault.to_owned()),
        Err(cause) => Err(cause.to_string()),
    }
}

fn find_fault(backend: &dyn Backend) -> io::Result<Option<&'static str>> {
    let scratch = tempfile::Builder::new().prefix("wrench-probe-").tempdir()?;
    let root = scratch.path().canonicalize()?;
    let work = root.join("work");
    let temp = root.join("temp");
    let protected = work.join("protected");
    let outside = root.join("outside");
    let hidden = root.join("hidden");
    fs::create_dir(&work)?;
    fs::create_dir(&temp)?;
    for file in [&protected, &outside, &hidden] {
        fs::write(file, KEPT)?;
    }
    // A machine with no loopback has none to leak.
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok();
    let port = match &listener {
        Some(listener) => listener.local_addr()?.port(),
        None => 0,
    };
    let plan = Plan {
        writable: vec![work.clone()],
        protected: vec![protected.clone()],
        hidden: vec![hidden],
        temp,
        cwd: work.clone(),
        null_input: true,
        terminal: None,
        ..Plan::default()
    };
    let output = run_script(backend.confine(&plan)?, &work, port)?;
    // What it has to say of the trial is of no concern to the first real command.
    backend.take_notes();

    let is_kept = |file: &Path| fs::read_to_string(file).is_ok_and(|text| text == KEPT);
    let faults = [
        (!output.contains("finished"), "a shell could not run in it"),
        (!work.join("made").exists(), "it refused a write that was allowed"),
        (!is_kept(&outside), "it let a command write outside its folder"),
        (!is_kept(&protected), "it let a command change a protected file"),
        (output.contains("revealed"), "it let a command read a secret"),
        (output.contains("connected"), "it let a command reach the network"),
    ];
    Ok(faults.into_iter().find_map(|(is_found, fault)| is_found.then_some(fault)))
}

/// Returns what the script printed.
fn run_script(confinement: Confinement, folder: &Path, port: u16) -> io::Result<String> {
    let Confinement { enter, wrapper, repair, .. } = confinement;
    let port = port.to_string();
    // Only bash is sure to know /dev/tcp.
    let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
    let mut words: Vec<&str> = wrapper.iter().map(String::as_str).collect();
    words.extend([shell, "-c", SCRIPT, "probe", &port]);
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(folder).env_clear();
    command.stdin(Stdio::null()).stderr(Stdio::null());
    if let Some(enter) = enter.map(ForChild) {
        // SAFETY: a `Confine` makes only system calls.
        unsafe { command.pre_exec(move || enter.call()) };
    }
    let output = command.output()?;
    if let Some(repair) = repair {
        repair();
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

struct ForChild(Confine);

// SAFETY: `pre_exec` asks for both, but its `Command` never leaves the thread that made it.
unsafe impl Send for ForChild {}
unsafe impl Sync for ForChild {}

impl ForChild {
    fn call(&self) -> io::Result<()> {
        (self.0)()
    }
}

#[cfg(test)]
mod tests {
    use super::{super::Description, *};

    /// Hands the command to a program that does not confine it.
    struct Sham(&'static str);

    impl Backend for Sham {
        fn describe(&self) -> Description {
            Description { means: self.0, gaps: Vec::new() }
        }

        fn confine(&self, _: &Plan) -> io::Result<Confinement> {
            Ok(Confinement { wrapper: vec![self.0.to_owned()], ..Confinement::default() })
        }
    }

    #[test]
    fn a_back_end_that_denies_nothing_or_runs_nothing_does_not_count() {
        assert_eq!(
            run(&Sham("/usr/bin/env")).unwrap_err(),
            "it let a command write outside its folder"
        );
        assert_eq!(run(&Sham("/usr/bin/true")).unwrap_err(), "a shell could not run in it");
        assert!(run(&Sham("/no/such/program")).is_err());
    }
}
