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
    Budget, Host, Source, bridge,
    convert::Converter,
    fault,
    machine::{Machine, Prelude},
    modules, stretch,
};
use crate::kernel::{
    Activity, Callable, Callback, Error, Fields, Gauge, Lease, Origin, Reply, Result, Task, Value,
    bail, error,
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

pub struct Vm {
    pub source: Rc<Source>,
    pub activity: RefCell<Rc<Activity>>,
    budget: Rc<Budget>,
    /// How much of the budget's total is this VM's.
    counted_bytes: Cell<usize>,
    has_plain_errors: Cell<bool>,
    exported: Rc<Gauge>,
    closed: CancellationToken,
    prelude: Prelude,
    /// The coroutine of a call that has returned, which the next call takes over.
    idle: Cell<Option<Thread>>,
    host: Rc<dyn Host>,
    waiting: Cell<Option<Task<Result<Vec<Value>>>>>,
    lua: mlua::Lua,
}

/// How values pass into and out of a function that has left its VM.
#[derive(Clone, Copy, PartialEq)]
enum Passing {
    Copies,
    FrozenArguments,
    ResultsByReference,
}

/// A function that has left its VM. It does not keep the VM alive.
#[derive(Clone)]
struct Exported {
    vm: Weak<Vm>,
    plugin: Rc<str>,
    function: Function,
    passing: Passing,
    counted: Rc<Lease>,
}

impl Exported {
    fn of(callback: &Callback) -> Option<&Self> {
        (&*callback.0 as &dyn Any).downcast_ref()
    }
}

impl Callable for Exported {
    fn start(&self, arguments: Vec<Value>) -> Reply {
        match self.vm.upgrade().filter(|vm| !vm.closed.is_cancelled()) {
            Some(vm) => {
                let counted = self.counted.clone();
                let call = vm.call(self.function.clone(), arguments, self.passing);
                Reply::Later(Box::pin(async move {
                    let _counted = counted;
                    call.await
                }))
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
    with_passing(callback, Passing::FrozenArguments)
}

/// The same function, for a host that only hands its results back: in its own plugin they stay the very
/// values that it returned.
pub fn by_reference(callback: Callback) -> Callback {
    with_passing(callback, Passing::ResultsByReference)
}

fn with_passing(callback: Callback, passing: Passing) -> Callback {
    match Exported::of(&callback) {
        Some(exported) => Callback::new(Exported { passing, ..exported.clone() }),
        None => callback,
    }
}

fn sandboxed() -> mlua::Result<(mlua::Lua, Prelude)> {
    let lua = mlua::Lua::new();
    let prelude = bridge::install(&lua)?;
    lua.sandbox(true)?;
    // Dropping the first handle collects the garbage, which is then reused. A clone's drop does not.
    Ok((lua.clone(), prelude))
}

impl Vm {
    pub fn new(budget: Rc<Budget>, source: Rc<Source>, host: Rc<dyn Host>) -> Result<Rc<Self>> {
        let (lua, prelude) =
            sandboxed().map_err(|cause| error!(Failed, "cannot make a VM: {cause}"))?;
        let vm = Rc::new(Self {
            source,
            budget,
            counted_bytes: Cell::default(),
            host,
            activity: RefCell::default(),
            has_plain_errors: Cell::default(),
            exported: Rc::default(),
            closed: CancellationToken::new(),
            prelude,
            idle: Cell::default(),
            waiting: Cell::default(),
            lua,
        });
        vm.lua.set_app_data(Rc::downgrade(&vm) as Weak<dyn Machine>);
        vm.budget.add_machine(Rc::downgrade(&vm) as Weak<dyn Machine>);
        vm.limit_memory()?;
        vm.lua.set_interrupt(|lua| {
            stretch::checkpoint().map(|()| VmState::Continue).map_err(|_| {
                stretch::place_stop(|| place(lua));
                mlua::Error::runtime("stopped")
            })
        });
        Ok(vm)
    }

    /// Leaves the file and line out of errors of a known kind, such as `not_found`.
    pub fn use_plain_errors(&self) {
        self.has_plain_errors.set(true);
    }

    /// Runs a module of the source, or of `@wrench`, and returns its value.
    pub async fn require(self: &Rc<Self>, path: &str) -> Result<Value> {
        let values = self
            .clone()
            .call(self.prelude.import.clone(), vec![path.into()], Passing::Copies)
            .await;
        Ok(values?.into_iter().next().unwrap_or_default())
    }

    /// Runs the source's entry with these globals, and returns all of its results.
    pub async fn evaluate(self: &Rc<Self>, globals: &Fields) -> Result<Vec<Value>> {
        let set = |(name, value): (&String, &Value)| {
            self.lua.globals().set(name.as_str(), self.converter().import(value)?)
        };
        globals.iter().try_for_each(set).map_err(|cause| self.fault(&cause))?;
        let Lua::Function(chunk) =
            bridge::compile(&**self, &self.source, &self.source.entry, &self.source.entry)?
        else {
            bail!(Invalid, "{} is not Lua", self.source.entry)
        };
        self.clone().call(chunk, Vec::new(), Passing::Copies).await
    }

    /// Compiles each module that the plugin may require later. `previous` is the version that it replaces.
    pub fn check_modules(&self, previous: Option<&Source>) -> Result<()> {
        let compile = |path: &str| bridge::compile(self, &self.source, path, path).map(drop);
        modules::check(&self.source, previous, compile)
    }

    /// Whether anything outside still holds one of its functions.
    pub fn is_in_use(&self) -> bool {
        self.exported.count() > 0
    }

    /// Ends once it is closed, or no longer in use.
    pub async fn unused(&self) {
        self.closed.run_until_cancelled(self.exported.idle()).await;
    }

    /// Ends its running calls, and makes its functions raise from now on.
    pub fn close(self: &Rc<Self>) {
        self.closed.cancel();
        if IS_EXITING.get() {
            std::mem::forget(self.clone());
        }
    }

    fn converter(self: &Rc<Self>) -> Converter {
        Converter(self.clone())
    }

    async fn call(
        self: Rc<Self>,
        function: Function,
        arguments: Vec<Value>,
        passing: Passing,
    ) -> Result<Vec<Value>> {
        let origin = Origin::current().through(&self.budget.plugin)?;
        let activity = self.activity.borrow().clone();
        // The plugin's own tasks are neither waited for nor evicted: they end with their scope.
        let _lease = (!origin.is_task()).then(|| activity.calls.lease());
        let eviction =
            if origin.is_task() { CancellationToken::new() } else { activity.eviction() };
        tokio::select! {
            biased;
            () = self.closed.cancelled() => Err(gone(&self.budget.plugin)),
            () = eviction.cancelled() => Err(gone(&self.budget.plugin)),
            results = origin.run(self.drive(function, arguments, passing)) => results,
        }
    }

    async fn drive(
        self: &Rc<Self>,
        function: Function,
        arguments: Vec<Value>,
        passing: Passing,
    ) -> Result<Vec<Value>> {
        let first = move |converter: &Converter| {
            let arguments = arguments.iter().map(|value| match passing {
                Passing::FrozenArguments => converter.import_frozen(value),
                _ => converter.import(value),
            });
            [Ok(Lua::Function(function))].into_iter().chain(arguments).collect()
        };
        let (thread, mut output) = self.resume(None, first).await?;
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
            (_, output) = self.resume(Some(thread.clone()), |it| it.outcome(result)).await?;
        }
        let converter = self.converter();
        self.idle.set(Some(thread));
        match output.pop_front() {
            Some(Lua::Boolean(true)) if passing == Passing::ResultsByReference => {
                converter.export_by_reference(output)
            }
            Some(Lua::Boolean(true)) => converter.export(output),
            _ => Err(self.caught(output.front())),
        }
    }

    /// The prelude's `explain` gives a table of the message, the file and the line.
    fn caught(&self, problem: Option<&Lua>) -> Error {
        match problem {
            Some(Lua::Table(explained)) => {
                let message =
                    explained.raw_get::<mlua::LuaString>(1).map(|it| it.to_string_lossy());
                let frame = explained.raw_get(2).ok().zip(explained.raw_get(3).ok());
                self.raised(&message.unwrap_or_default(), frame)
            }
            Some(Lua::String(message)) => self.raised(&message.to_string_lossy(), None),
            _ => self.raised("", None),
        }
    }

    /// One stretch of Lua, up to its next wait: in `thread`, or else in a new one.
    async fn resume(
        self: &Rc<Self>,
        thread: Option<Thread>,
        input: impl FnOnce(&Converter) -> mlua::Result<MultiValue> + 'static,
    ) -> Result<(Thread, MultiValue)> {
        let _turn = self.budget.take_turn().await;
        self.limit_memory()?;
        self.waiting.take();
        let vm = self.clone();
        let work = move || {
            let thread = thread.map_or_else(|| vm.fresh_thread(), Ok)?;
            let output = thread.resume(input(&vm.converter())?)?;
            Ok((thread, output))
        };
        let resumed = stretch::run(&self.budget, |time| self.account(time), work).await?;
        self.budget.note_change();
        resumed.map_err(|cause| self.fault(&cause))
    }

    fn fresh_thread(&self) -> mlua::Result<Thread> {
        let enter = self.prelude.enter.clone();
        match self.idle.take() {
            Some(thread) => thread.reset(enter).map(|()| thread),
            None => self.lua.create_thread(enter),
        }
    }

    fn limit_memory(&self) -> Result<()> {
        let room = self.budget.room_for_vm(self.counted_bytes.get());
        self.lua.set_memory_limit(room).map(drop).map_err(|cause| self.fault(&cause))
    }

    fn account(&self, time: Duration) {
        let used = self.lua.used_memory();
        self.budget.recount_vm(self.counted_bytes.replace(used), used);
        let activity = self.activity.borrow();
        activity.cpu.update(|cpu| cpu + time);
        activity.memory.set(self.budget.vm_bytes());
    }

    fn raised(&self, message: &str, frame: Option<(String, usize)>) -> Error {
        let first = message.lines().next().unwrap_or_default();
        // Luau does not collect when it runs out, and the failed call's garbage would fail the next one.
        let is_spent = first.ends_with("not enough memory") || first == "error in error handling";
        if is_spent
            || self.lua.used_memory() > self.budget.room_for_vm(self.counted_bytes.get()) / 2
        {
            self.lua.gc_collect().ok();
            self.account(Duration::ZERO);
        }
        if !is_spent {
            return fault::explain(&self.source, message, frame, self.has_plain_errors.get());
        }
        let error = self.budget.out_of_memory();
        Error { place: frame.map(|(file, line)| format!("{file}:{line}")), ..error }
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        self.budget.recount_vm(self.counted_bytes.get(), 0);
    }
}

impl Machine for Vm {
    fn lua(&self) -> &mlua::Lua {
        &self.lua
    }

    fn prelude(&self) -> &Prelude {
        &self.prelude
    }

    fn host(&self) -> &dyn Host {
        &*self.host
    }

    fn source(&self) -> &Source {
        &self.source
    }

    fn export_function(self: Rc<Self>, function: Function) -> Result<Callback> {
        if self.exported.count() >= MAX_EXPORTED {
            bail!(Limit, "the host and other plugins hold {MAX_EXPORTED} functions of this plugin");
        }
        Ok(Callback::new(Exported {
            vm: Rc::downgrade(&self),
            plugin: self.budget.plugin.clone(),
            function,
            passing: Passing::Copies,
            counted: Rc::new(self.exported.lease()),
        }))
    }

    fn import_function(&self, callback: &Callback) -> mlua::Result<Function> {
        match Exported::of(callback) {
            Some(own) if std::ptr::eq(own.vm.as_ptr(), self) => Ok(own.function.clone()),
            _ => self.prelude.wrap.call(bridge::host_function(&self.lua, callback.clone())?),
        }
    }

    fn wait_for(&self, task: Task<Result<Vec<Value>>>) {
        self.waiting.set(Some(task));
    }

    fn fault(&self, cause: &mlua::Error) -> Error {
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
