//! `fs.watch`: tells a plugin of saved files.

use std::{path::PathBuf, rc::Rc, time::Duration};

use super::{Ctx, Shared};
use crate::{
    files::Watch,
    kernel::{Callback, Effect, Origin, Reply, Result, Scope, Task, bail},
};

const MAX_PATHS: usize = 256;

impl Shared {
    pub fn watch(&self, scope: &Rc<Scope>, watch: Rc<Watch>) -> Result<()> {
        self.watcher.add(scope, watch.clone())?;
        let refresh = Callback::new(move |_| {
            let check = watch.clone().check();
            Reply::Later(Box::pin(async move {
                check.await;
                Ok(Vec::new())
            }))
        });
        self.runtime.refreshers.add(scope, "", Rc::new(refresh)).map(drop)
    }
}

pub(super) fn watch(
    ctx: &Rc<Ctx>,
    (paths, changed): (Vec<String>, Callback),
) -> Result<Option<Effect>> {
    if paths.len() > MAX_PATHS {
        bail!(Limit, "one watch takes at most {MAX_PATHS} paths; watch their folders");
    }
    let places = &ctx.sandbox().places;
    let paths: Vec<PathBuf> = paths
        .iter()
        .map(|it| ctx.readable(it).map(|_| places.expand(&places.workspace, it)))
        .collect::<Result<_>>()?;
    let (own, origin) =
        (ctx.clone(), Origin { phase: None, chain: Vec::new(), ..Origin::current() });
    let tell = move || -> Task<()> {
        let (ctx, changed) = (own.clone(), changed.clone());
        let told = async move {
            drop(tokio::time::timeout(Duration::from_secs(10), ctx.run_task(&changed)).await)
        };
        Box::pin(origin.clone().run(told))
    };
    let (scope, watch) = (ctx.scope.child(None)?, Watch::new(move || paths.clone(), tell));
    watch.reset();
    ctx.shared.watch(&scope, watch)?;
    Ok(scope.as_effect())
}
