//! Picks the back end for this machine. None counts until the probe has seen it deny.

use std::{
    cell::OnceCell,
    path::{Path, PathBuf},
};

use super::{Backend, probe, seatbelt::Seatbelt};

/// A back end that works, or why there is none.
type Found = Result<Box<dyn Backend>, String>;

pub struct Backends {
    wrench_home: PathBuf,
    full: OnceCell<Found>,
    /// The weaker one, which the user has to accept.
    basic: OnceCell<Found>,
}

impl Backends {
    pub fn new(wrench_home: &Path) -> Self {
        Self { wrench_home: wrench_home.to_owned(), full: OnceCell::new(), basic: OnceCell::new() }
    }

    pub fn choose(&self, accepts_basic: bool) -> Result<&dyn Backend, String> {
        let why = match self.full() {
            Ok(full) => return Ok(full),
            Err(why) => why,
        };
        match self.basic() {
            Ok(basic) if accepts_basic => Ok(basic),
            Ok(_) => Err(format!(
                "{why}; `basic = true` under [sandbox] accepts a weaker sandbox, which `wrench \
                 doctor` describes"
            )),
            Err(other) if other == why => Err(why.to_owned()),
            Err(other) => Err(format!("{why}; the basic sandbox fails too: {other}")),
        }
    }

    pub fn full(&self) -> Result<&dyn Backend, &str> {
        let found = self.full.get_or_init(|| probed(find_full()));
        found.as_deref().map_err(String::as_str)
    }

    pub fn basic(&self) -> Result<&dyn Backend, &str> {
        let found = self.basic.get_or_init(|| probed(find_basic(&self.wrench_home)));
        found.as_deref().map_err(String::as_str)
    }

    /// Those that may have confined a command, whatever the settings are by now.
    pub fn in_use(&self) -> impl Iterator<Item = &dyn Backend> {
        [&self.full, &self.basic].into_iter().filter_map(|found| found.get()?.as_deref().ok())
    }
}

fn probed(found: Found) -> Found {
    let backend = found?;
    probe::run(&*backend).map_err(|fault| {
        format!("confinement by {} failed its trial: {fault}", backend.describe().means)
    })?;
    Ok(backend)
}

#[cfg(target_os = "linux")]
fn find_full() -> Found {
    Ok(Box::new(super::linux::Confiner::probe()?))
}

#[cfg(not(target_os = "linux"))]
fn find_full() -> Found {
    Err(format!("Wrench has no full sandbox for {}", std::env::consts::OS))
}

#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn find_basic(wrench_home: &Path) -> Found {
    match std::env::consts::OS {
        #[cfg(target_os = "linux")]
        "linux" => Ok(Box::new(super::basic::Basic::new(wrench_home)?)),
        "macos" => Ok(Box::new(Seatbelt)),
        other => Err(format!("there is none for {other}")),
    }
}
