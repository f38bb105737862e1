//! `wrench session`.

use std::io::Write;

use super::{
    arguments::SessionCommand,
    exit::{DONE, status},
    replay,
};
use crate::{
    compose::Setup,
    kernel::{Error, Result, error},
    session::{Catalog, Contents, Line, export},
    snapshot, ui,
};

pub async fn run(command: SessionCommand, setup: Setup) -> Result<u8> {
    let catalog = Catalog::new(&setup.places);
    match command {
        SessionCommand::List { json: true, all, search } => {
            ui::json(&catalog.list(all, search.as_deref(), usize::MAX))
        }
        SessionCommand::List { all, search, .. } => {
            let sessions = catalog.list(all, search.as_deref(), usize::MAX).into_iter();
            ui::columns(sessions.map(|it| {
                [it.id]
                    .into_iter()
                    .chain(all.then(|| it.cwd.display().to_string()))
                    .chain([it.title])
                    .collect()
            }));
        }
        SessionCommand::Show { id, json: true } => read(&catalog, id)?.1.iter().for_each(ui::json),
        SessionCommand::Show { id, .. } | SessionCommand::Export { id, output: None } => {
            let (id, lines) = read(&catalog, id)?;
            ui::out(&export::markdown(&id, lines));
        }
        SessionCommand::Export { id, output: Some(path) } => {
            let (id, lines) = read(&catalog, id)?;
            let written = std::fs::File::create_new(&path)
                .and_then(|mut file| file.write_all(export::markdown(&id, lines).as_bytes()));
            return Ok(status(written.map_err(|cause| Error::io(&path, cause))));
        }
        SessionCommand::Prune { keep, all } => {
            let home = &setup.places.wrench_home;
            let before = snapshot::disk_used(home);
            let keep = if all { 0 } else { keep.saturating_mul(1 << 20) };
            snapshot::prune_all(home, keep, !all)?;
            let after = snapshot::disk_used(home);
            let freed = megabytes(before.saturating_sub(after));
            ui::out(&format!("Freed {freed}. Snapshots now take {}.", megabytes(after)));
        }
        SessionCommand::Replay { id } => return replay::run(read(&catalog, id)?.1, setup).await,
    }
    Ok(DONE)
}

pub fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / f64::from(1 << 20))
}

fn read(catalog: &Catalog, id: Option<String>) -> Result<(String, Vec<Line>)> {
    let latest =
        || catalog.latest().ok_or_else(|| error!(NotFound, "this workspace has no sessions"));
    let id = id.map_or_else(latest, |id| catalog.find(&id))?;
    let Contents { lines, damaged } = Contents::read(&catalog.path(&id))?;
    if damaged > 0 {
        ui::err(&format!("warning: {damaged} damaged lines were passed over"));
    }
    Ok((id, lines))
}
