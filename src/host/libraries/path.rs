//! Paths as text.

use std::{
    path::{Component, Path, PathBuf},
    rc::Rc,
};

use crate::{
    files,
    host::{Methods, methods},
    kernel::{Result, Value},
    script::linear,
};

pub const METHODS: Methods<()> =
    methods!(now: join, dirname, basename, extension, relative, matches);

fn or_here(path: &Path) -> Value {
    if path.as_os_str().is_empty() { ".".into() } else { path.into() }
}

fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match (part, normal.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(normal.pop()),
            _ => normal.push(part),
        }
    }
    normal
}

fn join(_: &Rc<()>, parts: Vec<PathBuf>) -> Result<Value> {
    Ok(or_here(&normal(&parts.iter().collect::<PathBuf>())))
}

fn dirname(_: &Rc<()>, (path,): (PathBuf,)) -> Result<Value> {
    Ok(or_here(path.parent().unwrap_or(&path)))
}

fn basename(_: &Rc<()>, (path,): (PathBuf,)) -> Result<Value> {
    Ok(Path::new(path.file_name().unwrap_or_default()).into())
}

fn extension(_: &Rc<()>, (path,): (PathBuf,)) -> Result<Value> {
    Ok(path.extension().map(Path::new).into())
}

fn relative(_: &Rc<()>, (path, base): (PathBuf, PathBuf)) -> Result<Option<Value>> {
    Ok(normal(&path).strip_prefix(normal(&base)).ok().map(or_here))
}

fn matches(_: &Rc<()>, (glob, path): (String, String)) -> Result<bool> {
    linear(glob.len() * path.len().max(1000), move || Ok(files::glob(&glob, true)?.is_match(path)))?
}
