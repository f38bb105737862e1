//! Random trees and commands: undo then redo restores the tree exactly, and no content ever vanishes.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    io::Write,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    time::Duration,
};

use fastrand::Rng;

use crate::support::*;

const FULL: [&str; 2] = ["--permissions", "full"];
const NAMES: [&[u8]; 7] =
    [b"plain", b"two words", b"-dash", b"line\nbreak", b"caf\xe9", "漢字".as_bytes(), b"*'\"$"];
/// Starts the files of which snapshots have no content.
const UNRECORDED: &[u8] = b"unrecorded";

#[derive(Debug, PartialEq)]
enum Node {
    Folder,
    Link(PathBuf),
    /// A huge file is zeros after its start.
    File {
        mode: u32,
        size: u64,
        start: Vec<u8>,
    },
}

type Listing = BTreeMap<PathBuf, Node>;

fn listing(root: &Path) -> Listing {
    let mut found = Listing::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let node = if metadata.is_dir() {
                folders.push(path.clone());
                Node::Folder
            } else if metadata.is_symlink() {
                Node::Link(path.read_link().unwrap())
            } else {
                let mut start = vec![0; metadata.len().min(200) as usize];
                std::io::Read::read_exact(&mut fs::File::open(&path).unwrap(), &mut start).unwrap();
                Node::File { mode: metadata.mode(), size: metadata.len(), start }
            };
            found.insert(path.strip_prefix(root).unwrap().to_owned(), node);
        }
    }
    found
}

fn name(rng: &mut Rng) -> PathBuf {
    let number = rng.u32(..).to_string();
    OsStr::from_bytes(&[NAMES[rng.usize(..NAMES.len())], number.as_bytes()].concat()).into()
}

fn quoted(path: &Path) -> String {
    let escape = |byte: &u8| match byte.is_ascii_alphanumeric() || *byte == b'/' {
        true => char::from(*byte).to_string(),
        false => format!("\\x{byte:02x}"),
    };
    format!("./$'{}'", path.as_os_str().as_bytes().iter().map(escape).collect::<String>())
}

fn plant(world: &World, rng: &mut Rng) {
    world.write(".gitignore", "*.env\nbuild/\n");
    let inner = name(rng);
    for folder in [PathBuf::new(), name(rng), inner.join(name(rng)), inner] {
        for _ in 0..2 {
            world.write(folder.join(name(rng)), rng.u128(..).to_le_bytes());
        }
        let content = [UNRECORDED, &rng.u64(..).to_le_bytes()].concat();
        let special = match rng.u8(..3) {
            0 => folder.join("secret.env"),
            1 => folder.join("build/artifact"),
            _ => folder.join("huge"),
        };
        let path = world.write(&special, content);
        if special.ends_with("huge") {
            fs::File::options().write(true).open(path).unwrap().set_len(17 << 20).unwrap();
        }
        std::os::unix::fs::symlink(name(rng), world.work.join(folder).join(name(rng))).unwrap();
    }
    let linked = world.write(name(rng), "linked");
    fs::hard_link(linked, world.work.join(name(rng))).unwrap();
}

/// A command for the tree as it is. Unless `is_reckless`, it destroys nothing that snapshots lack.
fn command(root: &Path, rng: &mut Rng, is_reckless: bool) -> String {
    let tree = listing(root);
    let is_fair = |path: &&PathBuf| {
        let is_theirs = path.as_os_str().as_bytes().starts_with(b"theirs");
        !is_theirs && (is_reckless || !path.ends_with("artifact") && !path.ends_with(".gitignore"))
    };
    let paths: Vec<&PathBuf> = tree.keys().filter(is_fair).collect();
    let is_plain = |path: &&PathBuf| match &tree[*path] {
        Node::File { start, size, .. } => {
            !start.starts_with(UNRECORDED) || is_reckless && *size < 1000
        }
        _ => false,
    };
    let files: Vec<&PathBuf> = paths.iter().copied().filter(is_plain).collect();
    let any = quoted(rng.choice(&paths).unwrap());
    let other = quoted(rng.choice(&paths).unwrap());
    let file = quoted(rng.choice(&files).unwrap());
    let fresh = quoted(&name(rng));
    let text = rng.u64(..);
    match rng.u8(..if is_reckless { 12 } else { 9 }) {
        0 | 1 => format!("mv {any} {fresh}"),
        2 => format!("mv {any} {fresh}; echo {text} > {any}"),
        3 => format!("echo {text} >> {file}"),
        4 => format!("rm {file}"),
        5 => format!("rm {file}; mkdir -p {file}/empty; echo {text} > {file}/new"),
        6 => format!("chmod +x {file}"),
        7 => format!("ln -s nowhere {fresh}"),
        8 => format!("cp {file} {fresh}; echo {text} > {file}"),
        9 => format!("mv {any} {fresh}; mv {other} {any}; mv {fresh} {other}"),
        10 => format!("mv {any} {other}"),
        _ => format!("ln {file} {fresh}; echo {text} > {text}.env"),
    }
}

struct Scene {
    world: World,
    shell: Shell,
    before: Listing,
    after: Listing,
    commands: String,
}

/// Runs a turn, between whose calls a second writer adds files.
fn play(seed: u64, is_reckless: bool) -> Scene {
    let mut rng = Rng::with_seed(seed);
    let model = Model::new([]);
    let world = World::with(&model);
    plant(&world, &mut rng);
    let mut before = listing(&world.work);
    for step in 0..5 {
        let mut rng = rng.fork();
        let root = world.work.clone();
        model.add([made(move |_| {
            fs::write(root.join(format!("theirs{step}")), step.to_string()).unwrap();
            bash(&command(&root, &mut rng, is_reckless))
        })]);
    }
    model.add([say("done")]);
    let mut shell = world.shell(&FULL);
    shell.say("go");
    assert!(model.is_spent());
    let is_theirs = |path: &Path| path.as_os_str().as_bytes().starts_with(b"theirs");
    before.extend(listing(&world.work).into_iter().filter(|(path, _)| is_theirs(path)));
    let calls: Vec<String> =
        model.messages().iter().map(|it| it["tool_calls"][0]["function"].to_string()).collect();
    let commands = format!("seed {seed}: {}", calls.join("\n"));
    Scene { after: listing(&world.work), world, shell, before, commands }
}

#[track_caller]
fn assert_tree(world: &World, wanted: &Listing, context: &str) {
    let found = listing(&world.work);
    let paths = wanted.keys().chain(found.keys());
    let wrong: Vec<_> = paths.filter(|path| wanted.get(*path) != found.get(*path)).collect();
    assert!(wrong.is_empty(), "{wrong:?} differ\n{context}");
}

fn seeds() -> std::ops::Range<u64> {
    0..if std::env::var("WRENCH_ABUSE").is_ok_and(|it| it == "full") { 30 } else { 4 }
}

#[test]
fn undo_restores_the_tree_and_redo_the_turns() {
    for seed in seeds() {
        let Scene { world, mut shell, before, after, commands } = play(seed, false);
        let said = shell.say("/undo");
        assert_tree(&world, &before, &format!("{commands}\n{said}"));
        let said = shell.say("/redo");
        assert_tree(&world, &after, &format!("{commands}\n{said}"));
    }
}

#[test]
fn redo_is_exact_even_where_undo_cannot_be() {
    for seed in seeds() {
        let Scene { world, mut shell, after, commands, .. } = play(100 + seed, true);
        let said = shell.say("/undo") + &shell.say("/redo");
        assert_tree(&world, &after, &format!("{commands}\n{said}"));
    }
}

#[test]
fn a_kill_at_any_moment_of_an_undo_loses_nothing() {
    for seed in seeds() {
        let Scene { world, mut shell, after, commands, .. } = play(200 + seed, true);
        let log = world.log();
        writeln!(shell.child.stdin.as_mut().unwrap(), "/undo").unwrap();
        // The pause only picks the moment: what is asserted holds wherever the kill lands.
        let started = std::time::Instant::now();
        while !world.read(&log).contains("\"undoing\"") {
            assert!(started.elapsed() < Duration::from_secs(60), "the undo never began");
            std::thread::sleep(Duration::from_micros(200));
        }
        std::thread::sleep(Duration::from_micros(Rng::with_seed(seed).u64(..3000)));
        shell.child.kill().unwrap();
        drop(shell);

        let said = world.shell(&[&FULL[..], &["--continue"]].concat()).say("/redo");
        let found = listing(&world.work);
        for (path, node) in after.iter().filter(|(_, node)| **node != Node::Folder) {
            let survives = found.values().any(|it| it == node);
            assert!(survives, "{path:?} vanished\n{commands}\n{said}");
        }
    }
}
