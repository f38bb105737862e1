//! The Lua tests that sit beside shipped plugins, and the definitions of the API.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Runs the Lua tests under a folder.
pub fn assert_tests_pass(folder: &Path) {
    let mut world = World::new();
    world.set("PATH", "/usr/local/bin:/usr/bin:/bin");
    if !folder.starts_with(format!("{ROOT}/tests")) {
        world.set("WRENCH_SOURCE", ROOT);
    }
    let run = world.run(&["plugin", "test", folder.to_str().unwrap()]);
    let failures: Vec<&str> = run.out.lines().filter(|line| !line.starts_with("ok ")).collect();
    assert_eq!(run.code, 0, "{}\n{}", failures.join("\n"), run.err);
    has(run.out, "ok ");
}

#[test]
fn shipped_bundles_pass_their_tests() {
    let bundles =
        std::fs::read_dir(format!("{ROOT}/bundles")).unwrap().map(|entry| entry.unwrap().path());
    let folders = bundles.filter(|path| path.join("bundle.toml").exists());
    std::thread::scope(|scope| {
        for folder in folders.chain([format!("{ROOT}/examples").into()]) {
            scope.spawn(move || assert_tests_pass(&folder));
        }
    });
}

#[test]
fn the_api_passes_its_tests() {
    assert_tests_pass(format!("{ROOT}/tests/api").as_ref());
}

/// The keys of each `export type NAME = { ... }` that is written over several lines.
pub fn definitions(path: &str) -> BTreeMap<String, BTreeSet<String>> {
    let text = std::fs::read_to_string(path).unwrap();
    let (block, key) = (
        regex::Regex::new(r"(?ms)^export type (\w+) = \{$(.*?)^\}").unwrap(),
        regex::Regex::new(r"(?m)^\t(\w+):").unwrap(),
    );
    block
        .captures_iter(&text)
        .map(|it| {
            (it[1].to_owned(), key.captures_iter(&it[2]).map(|key| key[1].to_owned()).collect())
        })
        .collect()
}

#[test]
fn the_definitions_match_what_the_host_offers() {
    let world = World::new();
    world.plugin("probe", tool_plugin("probe", "inject = { 'tools', 'plugins' }, \
        permissions = { exec = { 'true' } },", "
        local function keys(object) local names = {} for name in object do table.insert(names, name) end \
        return names end
        local found = { Agent = keys(call.agent), Call = keys(call) }
        local names = {}
        for _, service in ctx.plugins.services() do if not service.plugin then table.insert(names, \
        service.name) end end
        local all
        ctx.inject(names, function(child) all = child end)
        repeat ctx.sleep(1) until all
        found.Context, found.Process = keys(all), keys(all.exec.spawn({ 'true' }))
        local function title(name) return name:sub(1, 1):upper() .. name:sub(2) end
        for _, name in names do found[if name == 'session' then 'Sessions' else title(name)] = keys(all[name]) end
        local _, problem = pcall(require, '@wrench/?')
        for name in problem:match('choices are (.*)'):gmatch('%w+') do found[title(name) \
        .. 'Library'] = keys(require('@wrench/' .. name)) end
        return found"));
    let offered: BTreeMap<String, BTreeSet<String>> =
        serde_json::from_value(world.tool("probe", json!({}), &[]).json()).unwrap();
    let defined = definitions(&format!("{ROOT}/lua/wrench.d.luau"));
    assert!(
        offered.len() > 25
            && defined
                .keys()
                .filter(|name| name.ends_with("Library"))
                .all(|name| offered.contains_key(name))
    );
    offered.iter().for_each(|(name, keys)| assert_eq!(Some(keys), defined.get(name), "{name}"));
}

#[test]
fn the_api_reference_is_fresh() {
    let generated =
        World::new().run(&["--plugin", &format!("{ROOT}/.ci/api-docs.luau"), "api-docs"]).ok();
    let is_fresh = generated == std::fs::read_to_string(format!("{ROOT}/docs/api.md")).unwrap();
    assert!(is_fresh, "run: cargo run -- --plugin .ci/api-docs.luau api-docs > docs/api.md");
}
