//! `fs.watch`: tells a plugin of saved files.

use std::{path::PathBuf, rc::Rc, time::Duration};

use super::Ctx;
use crate::{
    files::Watch,
    kernel::{Callback, Effect, Origin, Result, Task, bail},
};

const MAX_PATHS: usize = 256;
const CALLBACK_TIMEOUT: Duration = Duration::from_secs(10);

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
    let own = ctx.clone();
    let origin = Origin::current().deferred();
    let on_change = move || -> Task<()> {
        let ctx = own.clone();
        let changed = changed.clone();
        Box::pin(origin.clone().run(async move {
            tokio::time::timeout(CALLBACK_TIMEOUT, ctx.run_task(&changed)).await.ok();
        }))
    };
    let scope = ctx.scope.child(None)?;
    let watch = Watch::new(move || paths.clone(), on_change);
    watch.reset();
    ctx.app.watch(&scope, watch)?;
    Ok(scope.as_effect())
}
