//! Plugin lifecycle, effects, services and the event bus. Knows nothing of Lua, models or tools.

mod blocking;
mod bus;
mod clock;
mod deadline;
mod decode;
mod effect_list;
mod error;
#[cfg(test)]
pub mod fuzz;
mod gauge;
mod hold;
mod lifecycle;
mod origin;
mod registry;
mod row;
mod scope;
pub mod text;
mod value;

pub use blocking::off_thread;
pub use bus::{Answered, Bus, Listener, TRACE};
pub use clock::Clock;
pub use deadline::{while_asking, within};
pub use effect_list::EffectList;
pub use error::{Error, Kind, Result};
pub(crate) use error::{bail, error};
pub use gauge::{Activity, Gauge, Lease};
pub use hold::{holding, holding_nothing};
pub use lifecycle::{Kernel, Level, Notice};
pub use origin::{Origin, Phase, Worker};
pub use registry::{Entry, Priority, Registry};
pub use row::{Mount, Program, Row, Services, State};
pub use scope::{Audience, Effect, Scope, detached};
pub(crate) use value::object;
pub use value::{Callable, Callback, Fields, Json, Reply, Task, Value};
