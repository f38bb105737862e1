//! The bundles and profiles that come with Wrench.

use super::patch::{MANIFEST, check_name};
use crate::script::{Root, shipped};

fn names(suffix: &str) -> Vec<String> {
    shipped::list("bundles")
        .iter()
        .filter_map(|path| Some(path.strip_suffix(suffix)?.to_owned()))
        .collect()
}

pub fn shipped_bundles() -> Vec<String> {
    names("/bundle.toml").into_iter().filter(|name| !name.contains('/')).collect()
}

pub fn shipped_profiles() -> Vec<String> {
    names(".toml")
        .iter()
        .filter_map(|path| Some(path.strip_prefix("profiles/")?.to_owned()))
        .collect()
}

pub fn shipped_bundle(name: &str) -> Option<Root> {
    let root = shipped::root(&format!("bundles/{name}"));
    (check_name(name).is_ok() && matches!(root.read(MANIFEST), Ok(Some(_)))).then_some(root)
}
