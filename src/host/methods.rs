//! Tables of host functions. Each takes its receiver and a tuple of typed arguments.

use std::rc::Rc;

use serde::de::DeserializeOwned;

use crate::kernel::{Callback, Fields, Reply, Result, Value};

type Method<T> = fn(Rc<T>, &str, Vec<Value>) -> Reply;

pub struct Methods<T: 'static>(pub &'static [(&'static str, Method<T>)]);

/// `methods!(now: a, b; later: c)`. The `later` ones are async, and make the plugin yield.
macro_rules! methods {
    ($(now: $($now:ident),+)? $(;)? $(later: $($later:ident),+)?) => {
        $crate::host::Methods(&[
            $($((stringify!($now), |this, name, args| $crate::host::Methods::now($now, this, name, args)),)+)?
            $($((stringify!($later), |this, name, args| $crate::host::Methods::later($later, this, name, args)),)+)?
        ])
    };
}

pub(crate) use methods;

/// Several results.
pub struct Many(pub Vec<Value>);

pub trait Returns {
    fn values(self) -> Vec<Value>;
}

impl Returns for Many {
    fn values(self) -> Vec<Value> {
        self.0
    }
}

impl<T: Into<Value>> Returns for T {
    fn values(self) -> Vec<Value> {
        vec![self.into()]
    }
}

fn decode<A: DeserializeOwned>(name: &str, arguments: Vec<Value>) -> Result<A> {
    Value::Array(Rc::new(arguments)).decode().map_err(|error| error.within(name))
}

impl<T> Methods<T> {
    pub fn now<A: DeserializeOwned, R: Returns>(
        method: impl FnOnce(&Rc<T>, A) -> Result<R>,
        this: Rc<T>,
        name: &str,
        arguments: Vec<Value>,
    ) -> Reply {
        Reply::Now(
            decode(name, arguments).and_then(|arguments| method(&this, arguments)).map(R::values),
        )
    }

    pub fn later<A: DeserializeOwned, R: Returns, F: Future<Output = Result<R>> + 'static>(
        method: impl FnOnce(Rc<T>, A) -> F,
        this: Rc<T>,
        name: &str,
        arguments: Vec<Value>,
    ) -> Reply {
        match decode(name, arguments).map(|arguments| method(this, arguments)) {
            Ok(work) => Reply::Later(Box::pin(async move { work.await.map(R::values) })),
            Err(error) => Reply::Now(Err(error)),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<T> {
        // `try` is a keyword in Rust.
        self.0.iter().map(|(name, _)| name.trim_start_matches("r#"))
    }

    /// The method `key`, which raises unless `usable` agrees at the time of each call.
    pub fn bind(
        &self,
        this: &Rc<T>,
        owner: &str,
        key: &str,
        usable: fn(&T) -> Result<()>,
    ) -> Option<Value> {
        let (_, method) = self.0[self.names().position(|name| name == key)?];
        let this = this.clone();
        let name = format!("{owner}.{key}");
        let call = move |arguments| match usable(&this) {
            Ok(()) => method(this.clone(), &name, arguments),
            Err(error) => Reply::Now(Err(error)),
        };
        Some(Callback::new(call).into())
    }

    /// All of them, as a plain table.
    pub fn table(&self, this: &Rc<T>, owner: &str) -> Value {
        let bound = |name: &str| Some((name.to_owned(), self.bind(this, owner, name, |_| Ok(()))?));
        self.names().filter_map(bound).collect::<Fields>().into()
    }
}
