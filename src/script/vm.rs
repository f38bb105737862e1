//! A sandboxed VM, and the driving of calls into it.
//!
//! Each call is a coroutine. When it must wait, it hands the host's future to the driver and yields, so the
//! future belongs to Rust: dropping the call cancels it at once, and no VM is ever entered from inside another.

use std::{
    any::Any,
    cell::{Cell, RefCell},
    rc::{Rc, Weak},
    time::{Duration, Instant},
};

use mlua::{Function, MultiValue, Thread, Value as Lua, VmState};
use tokio_util::sync::CancellationToken;

use super::{
    Limits, Source,
    bridge::{self, Prelude},
    fault,
    meter::Meter,
};
use crate::kernel::{
    Activity, Callable, Callback, Error, Gauge, Lease, Origin, Reply, Result, Task, Value, bail,
    error,
};

const MAX_EXPORTED: usize = 50_000;
/// A call whose waits all end at once still lets others run this often.
const FAIR_SHARE: Duration = Duration::from_millis(2);

thread_local! {
    static IS_EXITING: Cell<bool> = const { Cell::new(false) };
}

/// The VMs that `ending` closes are left to the system: freeing them would take a fifth of a short run.
pub async fn before_exit(ending: impl Future<Output = ()>) {
    IS_EXITING.set(true);
    ending.await;
    IS_EXITING.set(false);
}

/// What a VM needs from the host.
pub trait Host: Any {
    fn name(&self, handle: &Rc<dyn Any>) -> String;
    fn field(&self, handle: &Rc<dyn Any>, key: &str) -> Result<Value>;
    fn keys(&self, handle: &Rc<dyn Any>) -> Vec<String>;
    fn library(&self, name: &str) -> Result<Value>;
    fn print(&self, line: &str);
}

pub struct Vm {
    pub source: Rc<Source>,
    pub activity: RefCell<Rc<Activity>>,
    plugin: Rc<str>,
    limits: Limits,
    has_plain_errors: Cell<bool>,
    meter: Rc<Meter>,
    exported: Rc<Gauge>,
    closed: CancellationToken,
    pub(super) prelude: Prelude,
    /// The coroutine of a call that has returned, which the next call takes over.
    idle: Cell<Option<Thread>>,
    pub(super) host: Rc<dyn Host>,
    pub(super) waiting: Cell<Option<Task<Result<Vec<Value>>>>>,
    pub(super) lua: mlua::Lua,
}

/// A function that has left its VM. It does not keep the VM alive.
pub(super) struct Exported {
    vm: Weak<Vm>,
    plugin: Rc<str>,
    function: Function,
    freezes: bool,
    _counted: Rc<Lease>,
}

impl Exported {
    pub fn within(&self, vm: &Rc<Vm>) -> Option<Lua> {
        std::ptr::eq(self.vm.as_ptr(), Rc::as_ptr(vm)).then(|| Lua::Function(self.function.clone()))
    }
}

impl Callable for Exported {
    fn start(&self, arguments: Vec<Value>) -> Reply {
        match self.vm.upgrade().filter(|vm| !vm.closed.is_cancelled()) {
            Some(vm) => {
                Reply::Later(Box::pin(vm.call(self.function.clone(), arguments, self.freezes)))
            }
            None => Reply::Now(Err(gone(&self.plugin))),
        }
    }
}

fn gone(plugin: &str) -> Error {
    error!(Gone, "the plugin `{plugin}` was unloaded or reloaded")
}

/// The same function, but handed read-only copies of its arguments.
pub fn frozen(callback: Callback) -> Callback {
    let Some(it) = (&*callback.0 as &dyn Any).downcast_ref::<Exported>() else { return callback };
    let (vm, plugin, function) = (it.vm.clone(), it.plugin.clone(), it.function.clone());
    Callback::new(Exported { vm, plugin, function, freezes: true, _counted: it._counted.clone() })
}

fn sandboxed() -> mlua::Result<(mlua::Lua, Prelude)> {
    let lua = mlua::Lua::new();
    let prelude = bridge::install(&lua)?;
    lua.sandbox(true)?;
    // Dropping the first handle collects the garbage, which is then reused. A clone's drop does not.
    Ok((lua.clone(), prelude))
}

impl Vm {
    pub fn new(
        plugin: Rc<str>,
        source: Rc<Source>,
        limits: Limits,
        host: Rc<dyn Host>,
    ) -> Result<Rc<Self>> {
        let (lua, prelude) =
            sandboxed().map_err(|cause| error!(Failed, "cannot make a VM: {cause}"))?;
        let vm = Rc::new(Self {
            source,
            plugin,
            limits,
            host,
            activity: RefCell::default(),
            has_plain_errors: Cell::default(),
            meter: Rc::default(),
            exported: Rc::default(),
            closed: CancellationToken::new(),
            prelude,
            idle: Cell::default(),
            waiting: Cell::default(),
            lua,
        });
        vm.lua.set_app_data(Rc::downgrade(&vm));
        let bytes = usize::try_from(limits.memory_mb.saturating_mul(1 << 20)).unwrap_or(usize::MAX);
        vm.lua.set_memory_limit(bytes).map_err(|cause| vm.fault(&cause))?;
        let meter = vm.meter.clone();
        vm.lua.set_interrupt(move |lua| {
            if meter.tripped.borrow().is_none() {
                let Some(error) = meter.check(limits) else { return Ok(VmState::Continue) };
                meter.tripped.replace(Some(Error { place: place(lua), ..error }));
            }
            Err(mlua::Error::runtime("stopped"))
        });
        Ok(vm)
    }

    /// Leaves the file and line out of errors of a known kind, such as `not_found`.
    pub fn use_plain_errors(&self) {
        self.has_plain_errors.set(true);
    }

    /// Runs a module of the source, or of `@wrench`, and returns its value.
    pub async fn require(self: &Rc<Self>, path: &str) -> Result<Value> {
        let values = self.clone().call(self.prelude.import.clone(), vec![path.into()], false).await;
        Ok(values?.into_iter().next().unwrap_or_default())
    }

    /// Runs the source's entry with these globals, and returns all of its results.
    pub async fn evaluate(self: &Rc<Self>, globals: &crate::kernel::Fields) -> Result<Vec<Value>> {
        self.meter.start();
        let set = |(name, value): (&String, &Value)| {
            self.lua.globals().set(name.as_str(), self.import(value, false)?)
        };
        globals.iter().try_for_each(set).map_err(|cause| self.fault(&cause))?;
        let Lua::Function(chunk) =
            self.compile(&self.source, &self.source.entry, &self.source.entry)?
        else {
            bail!(Invalid, "{} is not Lua", self.source.entry)
        };
        self.clone().call(chunk, Vec::new(), false).await
    }

    /// Whether anything outside still holds one of its functions.
    pub fn is_in_use(&self) -> bool {
        self.exported.count() > 0
    }

    /// Ends its running calls, and makes its functions raise from now on.
    pub fn close(self: &Rc<Self>) {
        self.closed.cancel();
        if IS_EXITING.get() {
            std::mem::forget(self.clone());
        }
    }

    pub(super) fn callback(self: &Rc<Self>, function: Function) -> Result<Callback> {
        if self.exported.count() >= MAX_EXPORTED {
            bail!(Limit, "the host and other plugins hold {MAX_EXPORTED} functions of this plugin");
        }
        let (vm, plugin) = (Rc::downgrade(self), self.plugin.clone());
        Ok(Callback::new(Exported {
            vm,
            plugin,
            function,
            freezes: false,
            _counted: Rc::new(self.exported.lease()),
        }))
    }

    async fn call(
        self: Rc<Self>,
        function: Function,
        arguments: Vec<Value>,
        freeze: bool,
    ) -> Result<Vec<Value>> {
        let mut origin = Origin::current().through(&self.plugin)?;
        origin.task_of.take_if(|owner| *owner != self.plugin);
        let activity = self.activity.borrow().clone();
        // The plugin's own tasks are neither waited for nor evicted: they end with their scope.
        let (_lease, eviction) = match origin.task_of {
            Some(_) => (None, CancellationToken::new()),
            None => (Some(activity.calls.lease()), activity.eviction()),
        };
        let results = tokio::select! {
            biased;
            () = self.closed.cancelled() => Err(gone(&self.plugin)),
            () = eviction.cancelled() => Err(gone(&self.plugin)),
            results = origin.run(self.drive(function, arguments, freeze)) => results,
        };
        // The Ctrl-C that freed the thread is still on its way to the turn, which must not go on meanwhile.
        if self.meter.was_interrupted.take() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        results
    }

    async fn drive(
        self: &Rc<Self>,
        function: Function,
        arguments: Vec<Value>,
        freeze: bool,
    ) -> Result<Vec<Value>> {
        let enter = self.prelude.enter.clone();
        let thread = match self.idle.take() {
            Some(thread) => thread.reset(enter).map(|()| thread),
            None => self.lua.create_thread(enter),
        };
        let thread = thread.map_err(|cause| self.fault(&cause))?;
        let mut output = self.resume(&thread, || {
            let arguments = arguments.into_iter().map(|value| self.import(&value, freeze));
            [Ok(Lua::Function(function))].into_iter().chain(arguments).collect()
        })?;
        let mut rested = Instant::now();
        while thread.is_resumable() {
            let Some(task) = self.waiting.take() else {
                bail!(Invalid, "coroutine.yield was called outside a coroutine")
            };
            let result = task.await;
            if rested.elapsed() > FAIR_SHARE {
                tokio::task::yield_now().await;
                rested = Instant::now();
            }
            output = self.resume(&thread, || self.outcome(result))?;
        }
        self.idle.set(Some(thread));
        match (output.pop_front(), output.front()) {
            (Some(Lua::Boolean(true)), _) => self.export(output),
            (_, Some(Lua::Table(raised))) => {
                let frame = raised.raw_get::<String>(2).ok().zip(raised.raw_get::<usize>(3).ok());
                Err(self.raised(
                    &raised
                        .raw_get::<mlua::LuaString>(1)
                        .map(|it| it.to_string_lossy())
                        .unwrap_or_default(),
                    frame,
                ))
            }
            (_, other) => Err(self.raised(
                &other.and_then(Lua::as_string).map(|it| it.to_string_lossy()).unwrap_or_default(),
                None,
            )),
        }
    }

    /// One stretch of Lua, up to its next wait.
    fn resume(
        &self,
        thread: &Thread,
        input: impl FnOnce() -> mlua::Result<MultiValue>,
    ) -> Result<MultiValue> {
        self.meter.start();
        self.waiting.take();
        let output = input().and_then(|input| thread.resume::<MultiValue>(input));
        let activity = self.activity.borrow();
        activity.cpu.update(|cpu| cpu + self.meter.elapsed());
        activity.memory.set(self.lua.used_memory());
        match self.meter.tripped.take() {
            Some(error) => Err(error),
            None => output.map_err(|cause| self.fault(&cause)),
        }
    }

    fn raised(&self, message: &str, frame: Option<(String, usize)>) -> Error {
        let first = message.lines().next().unwrap_or_default();
        // Luau does not collect when it runs out, and the failed call's garbage would fail the next one.
        let is_spent = first.ends_with("not enough memory") || first == "error in error handling";
        let is_half_full = (self.lua.used_memory() >> 19) as u64 >= self.limits.memory_mb;
        if is_spent || is_half_full {
            self.lua.gc_collect().ok();
        }
        if !is_spent {
            return fault::explain(&self.source, message, frame, self.has_plain_errors.get());
        }
        let (plugin, limit) = (&self.plugin, self.limits.memory_mb);
        let error = error!(
            Limit,
            "the plugin `{plugin}` ran out of its {limit} MB of memory; keep less, or raise `memory_mb` in its row"
        );
        Error { place: frame.map(|(file, line)| format!("{file}:{line}")), ..error }
    }

    pub(super) fn fault(&self, cause: &mlua::Error) -> Error {
        match cause {
            mlua::Error::MemoryError(_) => self.raised("not enough memory", None),
            mlua::Error::CallbackError { cause, .. } => self.fault(cause),
            mlua::Error::SyntaxError { message, .. } | mlua::Error::RuntimeError(message) => {
                self.raised(message.split("\nstack traceback").next().unwrap_or_default(), None)
            }
            other => error!(Failed, "{other}"),
        }
    }
}

/// The innermost line of the plugin's own code that is running.
fn place(lua: &mlua::Lua) -> Option<String> {
    let of = |frame: &mlua::debug::Debug<'_>| {
        let file = frame.source().short_src.filter(|file| file != "prelude")?.into_owned();
        Some(format!("{file}:{}", frame.current_line()?))
    };
    (0..8).find_map(|level| lua.inspect_stack(level, of).flatten())
}
