//! How much one plugin may print, log and run, so that none can spend another's share.

use std::{
    cell::Cell,
    rc::Rc,
    time::{Duration, Instant},
};

use crate::kernel::{Gauge, Lease, Result, bail};

const MAX_PROCESSES: usize = 128;
const MAX_RECORDED_BYTES: usize = 256 << 20;
const MAX_SERVERS: usize = 16;
const MAX_SCRIPTS: usize = 64;

pub struct Allowances {
    pub(super) notices: Rate,
    /// In bytes, as is the next.
    pub(super) printing: Rate,
    pub(super) records: Rate,
    /// Sessions keep their records in memory.
    recorded_bytes: Cell<usize>,
    processes: Rc<Gauge>,
    servers: Rc<Gauge>,
    scripts: Rc<Gauge>,
}

impl Default for Allowances {
    fn default() -> Self {
        Self {
            notices: Rate::per_second(500),
            printing: Rate::per_second(32 << 20),
            records: Rate::per_second(32 << 20),
            recorded_bytes: Cell::default(),
            processes: Rc::default(),
            servers: Rc::default(),
            scripts: Rc::default(),
        }
    }
}

impl Allowances {
    pub(super) fn record(&self, bytes: usize) -> Result<()> {
        if self.recorded_bytes.get() + bytes > MAX_RECORDED_BYTES {
            bail!(
                Limit,
                "this plugin has logged 256 MB since it was loaded; keep large data under ctx.paths.data"
            );
        }
        self.recorded_bytes.update(|total| total + bytes);
        Ok(())
    }

    pub(super) fn process(&self) -> Result<Lease> {
        if self.processes.count() >= MAX_PROCESSES {
            bail!(Limit, "this plugin has {MAX_PROCESSES} commands running; end some first");
        }
        Ok(self.processes.lease())
    }

    pub(super) fn server(&self) -> Result<Lease> {
        if self.servers.count() >= MAX_SERVERS {
            bail!(Limit, "a plugin has at most {MAX_SERVERS} servers; close some first");
        }
        Ok(self.servers.lease())
    }

    pub(super) fn script(&self) -> Result<Lease> {
        if self.scripts.count() >= MAX_SCRIPTS {
            bail!(
                Limit,
                "{MAX_SCRIPTS} scripts are running or hold registrations; reload the plugin to end them"
            );
        }
        Ok(self.scripts.lease())
    }
}

/// An allowance that is renewed each second.
pub(super) struct Rate {
    allowance: usize,
    since: Cell<Instant>,
    used: Cell<usize>,
}

impl Rate {
    fn per_second(allowance: usize) -> Self {
        Self { allowance, since: Cell::new(Instant::now()), used: Cell::new(0) }
    }

    pub fn admits(&self, amount: usize) -> bool {
        if self.since.get().elapsed() > Duration::from_secs(1) {
            self.since.set(Instant::now());
            self.used.set(0);
        }
        self.used.update(|used| used + amount);
        self.used.get() <= self.allowance
    }
}
