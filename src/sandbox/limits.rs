//! The limits that `[sandbox]` can put on a confined command's memory and processes.

use std::num::NonZeroU64;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::process::Confine;

#[derive(Clone, Copy)]
pub struct Limits {
    pub memory_mb: Option<NonZeroU64>,
    pub processes: Option<NonZeroU64>,
}

impl Limits {
    /// The limits come second, since processes are counted within the user namespace that `confine` enters.
    pub fn after(self, confine: Confine) -> Confine {
        Box::new(move || {
            confine()?;
            // Unlike the address space, this leaves out what runtimes such as V8 and Go merely reserve.
            lower(Resource::Data, self.memory_mb.map(|it| it.get().saturating_mul(1 << 20)))?;
            lower(Resource::Nproc, self.processes.map(NonZeroU64::get))
        })
    }

    /// The limits that a command's output suggests it ran into.
    pub fn reached(self, output: &[u8]) -> Vec<String> {
        let has_any = |signs: &[&str]| {
            let output = String::from_utf8_lossy(output).to_ascii_lowercase();
            signs.iter().any(|sign| output.contains(sign))
        };
        let mut reached = Vec::new();
        if let Some(limit) = self.memory_mb
            && has_any(&["memoryerror", "out of memory", "cannot allocate", "memory allocation"])
        {
            reached.push(format!("`memory_mb` under [sandbox] gives a process {limit} MB"));
        }
        if let Some(limit) = self.processes
            && has_any(&["resource temporarily unavailable", "can't start new thread"])
        {
            reached.push(format!("`processes` under [sandbox] allows {limit} at once"));
        }
        reached
    }
}

fn lower(resource: Resource, limit: Option<u64>) -> std::io::Result<()> {
    let Some(limit) = limit else { return Ok(()) };
    let limit = Some(limit.min(getrlimit(resource).maximum.unwrap_or(u64::MAX)));
    Ok(setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}
