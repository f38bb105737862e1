//! The shape of `src/`: which folder may import which, and that no files import each other in a circle.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use syn::{Item, UseTree, visit::Visit};

/// Each may import only from those after it.
const LAYERS: [&str; 19] = [
    "cli", "ui", "compose", "host", "tui", "present", "app", "script", "agent", "provider",
    "model", "session", "net", "snapshot", "sandbox", "process", "shell", "files", "kernel",
];

/// Such as `["agent", "turn"]`.
type Name = Vec<String>;

#[derive(Default)]
struct Module {
    /// What each `use` brings in, by the name that it gets.
    imports: BTreeMap<String, Name>,
    /// The paths that its own code depends on. Re-exports are not among them.
    mentions: Vec<Name>,
}

fn flatten(tree: &UseTree, mut prefix: Name, found: &mut Vec<(String, Name)>) {
    match tree {
        UseTree::Path(path) => {
            prefix.push(path.ident.to_string());
            flatten(&path.tree, prefix, found);
        }
        UseTree::Name(name) => {
            if name.ident != "self" {
                prefix.push(name.ident.to_string());
            }
            found.push((prefix.last().unwrap().clone(), prefix));
        }
        UseTree::Rename(rename) => {
            prefix.push(rename.ident.to_string());
            found.push((rename.rename.to_string(), prefix));
        }
        UseTree::Group(group) => {
            for tree in &group.items {
                flatten(tree, prefix.clone(), found);
            }
        }
        UseTree::Glob(_) => {}
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let Item::Use(statement) = item else { return syn::visit::visit_item(self, item) };
        let mut found = Vec::new();
        flatten(&statement.tree, Name::new(), &mut found);
        if matches!(statement.vis, syn::Visibility::Inherited) {
            self.mentions.extend(found.iter().map(|(_, path)| path.clone()));
        }
        self.imports.extend(found);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentions.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }
}

fn read_modules() -> BTreeMap<Name, Module> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut modules = BTreeMap::new();
    for path in ignore::Walk::new(&root).map(|entry| entry.unwrap().into_path()) {
        if path.extension().is_none_or(|it| it != "rs") || path.ends_with("fuzz.rs") {
            continue;
        }
        let relative = path.strip_prefix(&root).unwrap().with_extension("");
        let mut name: Name = relative.iter().map(|it| it.to_str().unwrap().to_owned()).collect();
        name.pop_if(|last| last == "mod" || last == "main");
        let mut module = Module::default();
        module.visit_file(&syn::parse_file(&std::fs::read_to_string(&path).unwrap()).unwrap());
        modules.insert(name, module);
    }
    modules
}

/// The file that defines what `path` means in the file `from`. None for another crate.
fn definer(modules: &BTreeMap<Name, Module>, from: &Name, path: &[String]) -> Option<Name> {
    let mut place = from.clone();
    for (position, word) in path.iter().enumerate() {
        let child = [place.as_slice(), std::slice::from_ref(word)].concat();
        match word.as_str() {
            "crate" => place.clear(),
            "super" => drop(place.pop()),
            _ if modules.contains_key(&child) => place = child,
            _ => {
                return match modules[&place].imports.get(word) {
                    Some(import) if import.len() > 1 => {
                        definer(modules, &place, &[import, &path[position + 1..]].concat())
                    }
                    _ => (position > 0).then_some(place),
                };
            }
        }
    }
    (path.len() > 1).then_some(place)
}

fn dependencies() -> BTreeMap<Name, BTreeSet<Name>> {
    let modules = read_modules();
    let of = |name: &Name| {
        let files = modules[name].mentions.iter().filter_map(|path| definer(&modules, name, path));
        files.filter(|other| other != name).collect()
    };
    modules.keys().map(|name| (name.clone(), of(name))).collect()
}

/// The shortest chain of imports from a file back to itself.
fn circle_through(graph: &BTreeMap<Name, BTreeSet<Name>>, start: &Name) -> Option<String> {
    let mut chains = std::collections::VecDeque::from([vec![start]]);
    let mut seen = BTreeSet::new();
    while let Some(chain) = chains.pop_front() {
        for next in &graph[*chain.last().unwrap()] {
            if next == start {
                return Some(chain.iter().map(|it| it.join("/")).collect::<Vec<_>>().join(" -> "));
            }
            if seen.insert(next) {
                chains.push_back([chain.as_slice(), &[next]].concat());
            }
        }
    }
    None
}

#[test]
fn each_folder_imports_only_from_those_below_it() {
    let depth = |name: &Name| {
        let depth = LAYERS.iter().position(|layer| *layer == name[0]);
        depth.unwrap_or_else(|| panic!("give src/{} its place in LAYERS", name[0]))
    };
    let mut checked = 0;
    for (file, imported) in dependencies().iter().filter(|(file, _)| !file.is_empty()) {
        for other in imported {
            assert!(depth(other) >= depth(file), "{file:?} imports {other:?}, which is above it");
            checked += 1;
        }
    }
    assert!(checked > 1000, "only {checked} imports were found");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let graph = dependencies();
    let circles: Vec<_> = graph.keys().filter_map(|file| circle_through(&graph, file)).collect();
    assert!(circles.is_empty(), "{}", circles.join("\n"));
}
