//! Undo's store and its promises across processes. What one session sees is tested in `bundles/base/undo`.

use crate::support::*;

const FULL: [&str; 2] = ["--permissions", "full"];

fn megabytes_used(world: &World) -> f64 {
    let report = world.run(&["doctor"]).out;
    let (_, rest) = report.split_once("snapshots take ").unwrap();
    rest.split(' ').next().unwrap().parse().unwrap()
}

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

#[test]
fn what_another_session_does_during_a_command_is_not_taken_back() {
    let waits = bash("echo mine > a; touch ../started; until [ -e ../go ]; do sleep 0.01; done");
    let model = Model::new([waits]);
    let world = World::with(&model);
    world.write("b", "old");
    let mut shell = world.shell(&FULL);
    std::thread::scope(|scope| {
        scope.spawn(|| shell.say("go"));
        eventually("the command starts", || world.exists("../started"));
        let edit = call("edit", json!({ "path": "b", "old": "old", "new": "theirs" }));
        model.add([edit, bash("echo theirs > new"), say("done"), say("done")]);
        let other = world.run(&["-p", "other", "--permissions", "full"]);
        world.write("../go", "");
        other.ok();
    });
    let said = shell.say("/undo");
    assert_eq!([world.read("b"), world.read("new")], ["theirs", "theirs\n"]);
    assert!(!world.exists("a"), "{said}");
    // Either command may have made `new`, but only the edit can have changed `b`.
    has(&said, "someone else changed it");
    assert_eq!(said.matches("someone else").count(), 1);
}

#[test]
fn ignore_files_above_the_repository_do_not_count_and_tracked_files_do() {
    for version in ["2", "4"] {
        let model = Model::new([bash("echo new > src/a; echo new > out/tracked"), say("done")]);
        let world = World::with(&model);
        world.write("../.gitignore", "*\n");
        world.write("../.ignore", "*\n");
        world.write(".gitignore", "out/\n*.log\n");
        for file in ["src/a", "src/b.log", "out/tracked", "out/built"] {
            world.write(file, "needle");
        }
        world.sh("git init -q; git add -f .gitignore out/tracked");
        world.sh(&format!("git update-index --index-version {version}"));
        let found = world.tool("grep", json!({ "pattern": "needle" }), &[]).ok();
        assert_eq!(found.matches("needle").count(), 2, "{found}");
        has(&found, "out/tracked");
        let listed = world.tool("glob", json!({ "pattern": "*", "path": "src" }), &[]).ok();
        assert_eq!(listed.trim(), "src/a");
        has(world.tool("glob", json!({ "pattern": "*", "path": "out" }), &[]).ok(), "out/built");

        let mut shell = world.shell(&FULL);
        shell.say("go");
        shell.say("/undo");
        assert_eq!([world.read("src/a"), world.read("out/tracked")], ["needle", "needle"]);
    }
}

#[test]
fn a_commit_is_named_with_the_way_back() {
    let world = World::with(&Model::new([bash("echo 2 > a; git commit -qam two"), say("done")]));
    world.sh("git init -q; git config user.name a; git config user.email a@example.invalid");
    let first = world.sh("echo 1 > a; git add a; git commit -qm one; git rev-parse --short=12 @");
    let mut shell = world.shell(&FULL);
    shell.say("go");
    let command = format!("git reset {}", first.trim());
    has(shell.say("/undo"), &command);
    assert_eq!(world.sh(&format!("{command} -q; git status --porcelain")), "");
}

#[test]
fn the_store_grows_with_the_change_and_prune_empties_it() {
    let model = Model::new((0..4).flat_map(|_| [bash("echo line >> big"), say("done")]));
    let world = World::with(&model);
    world.write("big", noise(1, 3 << 20));
    let mut shell = world.shell(&FULL);
    (0..4).for_each(|_| drop(shell.say("go")));
    let used = megabytes_used(&world);
    assert!((3.0..4.7).contains(&used), "{used}");
    has(world.run(&["session", "prune"]).ok(), "Freed 0.0 MB");
    world.run(&["session", "prune", "--all"]).ok();
    assert!(megabytes_used(&world) < 0.2);
    has(shell.say("/undo"), "cleared away");
}

#[test]
fn past_the_cap_the_oldest_go_but_never_the_running_turns() {
    let model = Model::new([]);
    let world = World::with(&model);
    world.config("[[row]]\nid = \"undo\"\nconfig = { max_mb = 1 }\n");
    world.write("a", noise(0, 600 << 10));
    let mut shell = world.shell(&FULL);
    for seed in [1, 2] {
        world.write(format!("../{seed}"), noise(seed, 600 << 10));
        model.add([bash(&format!("cp ../{seed} a")), bash("touch b"), say("done")]);
        shell.say("go");
    }
    shell.say("/undo");
    assert!(std::fs::read(world.work.join("a")).unwrap() == noise(1, 600 << 10));
    has(shell.say("/undo"), "cleared away");
}

#[test]
fn prune_drops_the_snapshots_of_a_deleted_workspace() {
    let mut world = World::with(&Model::new([bash("touch b"), say("done")]));
    world.write("a", noise(1, 1 << 20));
    world.run(&["-p", "go", "--permissions", "full"]).ok();
    std::fs::remove_dir_all(&world.work).unwrap();
    world.work = world.root.join("outside");
    has(world.run(&["session", "prune"]).ok(), "Freed 1.");
}

#[test]
fn a_process_that_is_stuck_in_a_snapshot_holds_up_nobody() {
    let world = World::with(&Model::new([bash("touch a"), say("done")]));
    // This is all that a Wrench holds while it takes a snapshot.
    let lock = world.write(world.home.join("data/undo/snapshots/lock"), "");
    let lock = std::fs::File::open(lock).unwrap();
    lock.lock_shared().unwrap();
    let mut shell = world.shell(&FULL);
    shell.say("go");
    has(shell.say("/undo"), "removed");
    world.run(&["session", "prune"]).fails(2, "taking a snapshot");
}

#[test]
fn undo_puts_the_prompt_back_in_the_editor() {
    let model = Model::new([say("first answer"), say("second answer")]);
    let world = World::with(&model);
    let mut terminal = Terminal::ready(&world, &[]);
    terminal.line("fix it");
    terminal.wait_for("first answer");
    terminal.wait_for_prompt();
    terminal.line("/undo");
    eventually("the prompt is in the editor", || {
        let screen = terminal.screen();
        screen.split_once("reverses this").is_some_and(|(_, rest)| rest.contains("fix it"))
    });
    terminal.line(" properly");
    terminal.wait_for("second answer");
    has(model.body(1).to_string(), "fix it properly");
}

#[test]
fn a_secret_that_a_pattern_names_is_in_no_snapshot() {
    let model = Model::new([bash("echo new | tee api/.env > api/a"), say("done")]);
    let world = World::with(&model);
    world.config("[sandbox]\nsecrets = ['**/.env']");
    world.write("api/.env", "old");
    world.write("api/a", "old");
    let mut shell = world.shell(&FULL);
    shell.say("go");
    shell.say("/undo");
    assert_eq!([world.read("api/a"), world.read("api/.env")], ["old", "new\n"]);
}
