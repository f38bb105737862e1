//! HTML to Markdown, in a process of its own.
//!
//! A small page can make the converter use any amount of time, memory or stack: a table with one wide cell,
//! or deep lists. Only a process can be held to limits from outside.

use std::{
    io::{self, Read, Write},
    path::PathBuf,
    process::{Command, Stdio},
};

use rustix::process::{Resource, Rlimit, setrlimit};

use crate::kernel::{Result, bail, error};

/// Makes Wrench's binary act as the converter.
const VARIABLE: &str = "WRENCH_CONVERT_HTML";

const MAX_MEMORY: u64 = 384 << 20;
const MAX_CPU_SECONDS: u64 = 20;
const STACK_BYTES: usize = 64 << 20;
const MAX_MARKDOWN: usize = 16 << 20;

/// Blocks until the converter has ended.
pub(super) fn convert(html: &str) -> Result<String> {
    let run = || {
        let mut command = Command::new(own_binary()?);
        command.env_clear().env(VARIABLE, "1");
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        if let Some(mut input) = child.stdin.take() {
            // It reads all of its input before it writes. If it has died, its status says so.
            input.write_all(html.as_bytes()).ok();
        }
        child.wait_with_output()
    };
    let output =
        run().map_err(|cause| error!(Failed, "cannot start the HTML converter: {cause}"))?;
    if !output.status.success() {
        bail!(Limit, "this page would take too much memory or time to convert; read it as text");
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// On Linux, this finds the running binary even after an upgrade has replaced its file.
fn own_binary() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// If this process was started as the converter, does that work, and returns the exit status.
pub fn run_if_converter() -> Option<u8> {
    std::env::var_os(VARIABLE)?;
    for (resource, limit) in
        [(Resource::Data, MAX_MEMORY), (Resource::Cpu, MAX_CPU_SECONDS), (Resource::Core, 0)]
    {
        // It fails where the limit is lower already.
        setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) }).ok();
    }
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(convert_stdin);
    let succeeded = thread.is_ok_and(|thread| matches!(thread.join(), Ok(Ok(()))));
    Some(u8::from(!succeeded))
}

fn convert_stdin() -> io::Result<()> {
    let mut html = String::new();
    io::stdin().read_to_string(&mut html)?;
    let skipped = vec!["script", "style", "noscript", "svg", "head"];
    let converter = htmd::HtmlToMarkdown::builder().skip_tags(skipped).build();
    let markdown = converter.convert(html.as_str()).map_err(io::Error::other)?;
    if markdown.len() > MAX_MARKDOWN {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    io::stdout().write_all(markdown.as_bytes())?;
    io::stdout().flush()
}
