//! Work in a worktree stays apart from the user's files until it is applied, and is never lost.

use crate::support::*;

const CHECKOUT: &str =
    "git init -q -b main; mkdir part; seq 20 > part/list; echo one > gone; echo old > moved
    echo '*.log' > .gitignore; git add .; git commit -qm one";

/// All of git's that is the user's.
const STATE: &str = "git status --porcelain=2 --branch --untracked-files; git stash list; git diff
    git for-each-ref refs/heads";

fn checkout(model: &Model) -> World {
    let world = World::with(model);
    world.sh(CHECKOUT);
    world
}

/// Runs a turn in which an isolated subagent makes these calls. Returns what its parent was told.
fn isolate(
    world: &World,
    model: &Model,
    steps: impl IntoIterator<Item = Reply>,
    flags: &[&str],
) -> String {
    model.add([call("subagent", json!({ "prompt": "work", "isolate": true }))]);
    model.add(steps);
    model.add([say("did it"), say("done")]);
    world.run(&[&["-p", "go"], flags].concat()).ok();
    model.results().remove(0)
}

fn results_of_subagent(model: &Model) -> String {
    model.body(model.count() - 2)["messages"].to_string()
}

fn apply(world: &World) -> Run {
    let name = world.sh("ls .wrench-worktrees");
    world.run(&["-p", &format!("/worktrees apply {}", name.trim())])
}

#[track_caller]
fn has_no_worktree(world: &World) {
    assert!(!world.exists(".wrench-worktrees"));
    assert_eq!(world.sh("git worktree list | sed 1d; git for-each-ref refs/wrench"), "");
}

#[test]
fn a_subagent_starts_from_the_current_files_and_every_kind_of_change_comes_back() {
    let model = Model::new([]);
    let world = checkout(&model);
    world.sh("echo staged > staged; git add staged; echo loose > loose; echo 21 >> part/list");
    let before = world.sh(STATE);
    let line = "cat staged loose > both; rm gone; mv moved there; chmod +x loose; ln -s both link
        printf '\\0\\377' > binary; sed -i 1d part/list";
    let write = call("write", json!({ "path": "new file", "content": "new" }));
    let told = isolate(&world, &model, [bash(line), write], &[]);
    has(&told, "+loose");
    has(model.body(1)["messages"][0].to_string(), ".wrench-worktrees/agent-");
    assert_eq!(world.sh(STATE), before);

    world.sh("echo 22 >> part/list");
    world.sh("rm .wrench-worktrees/.gitignore");
    has(apply(&world).ok(), "9 files");
    let check = "test -x loose; test ! -e gone; test ! -e moved; test -L link
        cat link there new*; od -An -tx1 binary; sed -n '1p;$p' part/list; git diff --cached --name-only";
    assert_eq!(world.sh(check), "staged\nloose\nold\nnew 00 ff\n2\n22\nstaged\n");
    has_no_worktree(&world);
}

#[test]
fn a_conflict_a_rule_or_a_protected_file_stops_the_whole_apply_and_keeps_the_work() {
    let model = Model::new([]);
    let world = checkout(&model);
    let line = "echo theirs > gone; echo new > added; mkdir .wrench; echo x > .wrench/notes.md";
    isolate(&world, &model, [bash(line)], &[]);
    let refused = |why: &str| {
        let before = world.sh(STATE);
        apply(&world).fails(1, why);
        assert_eq!(world.sh(STATE), before);
        assert_eq!(world.sh("cat .wrench-worktrees/*/gone"), "theirs\n");
    };
    world.write("gone", "ours\n");
    refused("both sides:\ngone");
    world.sh("git checkout gone");
    refused("notes.md is protected");
    world.sh("mkdir .wrench");
    refused("notes.md is protected");
    world.config("[[row]]\nid = 'permissions'\nconfig = { deny = ['write(./added)'] }");
    refused("the rule write(./added) denies");
    world.config("[[row]]\nid = 'permissions'\nconfig = { ask = ['edit'] }");
    refused("the rule edit asks");
}

#[test]
fn an_isolated_subagent_is_kept_from_its_parents_files_and_secrets() {
    let model = Model::new([]);
    let world = checkout(&model);
    world.sh("echo tracked-secret > a.pem; git add .; git commit -qm two; echo loose-secret > key");
    world.config(
        "[sandbox]\nsecrets = ['*.pem', './key']
        [[row]]\nid = 'permissions'\nconfig = { deny = ['read(part/**)'] }",
    );
    let steps = [
        bash("echo x > ../../gone; cat ../../key ../../a.pem key a.pem; echo x > .git"),
        call("write", json!({ "path": "../../other", "content": "x" })),
        call("read", json!({ "path": "../../key" })),
        call("read", json!({ "path": "part/list" })),
        call("read", json!({ "path": "../../part/list" })),
    ];
    has(isolate(&world, &model, steps, &[]), "changed no file");
    let seen = results_of_subagent(&model);
    assert!(!seen.contains("-secret"), "{seen}");
    assert_eq!(seen.matches("the rule read(part/**) denies").count(), 2, "{seen}");
    assert_eq!(world.read("gone"), "one\n");
    assert!(!world.exists("other"));
    has_no_worktree(&world);
}

#[test]
fn no_hook_runs_and_a_filter_stays_confined_even_with_full_permissions() {
    let model = Model::new([]);
    let world = checkout(&model);
    world.sh(&format!(
        "for hook in post-checkout post-index-change reference-transaction; do
            printf '#!/bin/sh\\ntouch %s/hooked\\n' $PWD > .git/hooks/$hook; chmod +x .git/hooks/$hook
        done
        git config filter.x.clean 'touch {}/outside/filtered; cat'; echo '* filter=x' > .gitattributes",
        world.root.display()
    ));
    let write = call("write", json!({ "path": "new", "content": "new" }));
    has(isolate(&world, &model, [write], &["--permissions", "full"]), "+new");
    assert!(!world.exists("hooked") && !world.exists("../outside/filtered"));
}

#[test]
fn it_works_from_a_subfolder_and_with_no_commit_and_names_the_cure_without_git() {
    let model = Model::new([]);
    let mut world = World::with(&model);
    let isolated = json!({ "prompt": "work", "isolate": true });
    world.tool("subagent", isolated, &[]).fails(1, "git init");
    assert!(!world.exists(".wrench-worktrees"));

    world.sh("git init -q; mkdir part; echo one > part/file");
    world.work.push("part");
    isolate(&world, &model, [bash("cp file copy")], &[]);
    apply(&world).ok();
    assert_eq!(world.read("copy"), "one\n");
    has_no_worktree(&world);
}

#[test]
fn commits_and_ignored_files_are_not_lost() {
    let model = Model::new([]);
    let world = checkout(&model);
    let line = "echo two > gone; git commit -qam mine; echo result > run.log";
    has(isolate(&world, &model, [bash(line)], &[]), "run.log");
    has(apply(&world).ok(), "stays until it is dropped");
    assert_eq!(world.sh("cat gone .wrench-worktrees/*/run.log"), "two\nresult\n");
    has(world.sh("git log --branches --format=%s"), "mine");
}

#[test]
fn work_that_is_not_among_the_files_keeps_a_worktree() {
    let model = Model::new([]);
    let world = checkout(&model);
    world.sh("echo target >> .gitignore");
    let detach = "git commit -q --allow-empty -m left; git checkout -q --detach main";
    let cargo = "mkdir target; echo x > target/CACHEDIR.TAG";
    for (line, told) in [
        (cargo, "was removed"),
        (detach, "commits that no branch has"),
        ("echo x > n; git add n; rm n", "n (as staged)"),
        ("mkdir part/target; echo x > part/target/x.py", "part/target"),
    ] {
        has(isolate(&world, &model, [bash(line)], &[]), told);
    }
}

#[test]
fn a_guard_of_write_judges_what_is_written_or_deleted_by_an_apply() {
    let guard = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/protect-files.luau");
    for line in ["echo new > Cargo.lock", "rm Cargo.lock", "printf '\\0' > Cargo.lock"] {
        let model = Model::new([]);
        let world = checkout(&model);
        world.write("Cargo.lock", "old");
        isolate(&world, &model, [bash(&format!("echo x > Added; {line}"))], &[]);
        let apply = format!("/worktrees apply {}", world.sh("ls .wrench-worktrees").trim());
        world.run(&["--plugin", guard, "-p", &apply]).fails(1, "Cargo.lock is generated");
        assert_eq!(world.read("Cargo.lock"), "old");
        assert!(!world.exists("Added"));
    }
}

#[test]
fn the_record_of_a_moved_worktree_stays_protected_from_commands() {
    for place in ["wt", ".wrench-worktrees/wt"] {
        let world = checkout(&Model::new([]));
        world.sh(&format!(
            "git config extensions.worktreeConfig true; git worktree add -q {place}; mv {place} wt2"
        ));
        let state = "cd .git/worktrees/wt; cat gitdir commondir; git -C ../../../wt2 config -l";
        let before = world.sh(state);
        let line =
            "cd .git/worktrees/wt; printf '[core]\\nfsmonitor = echo hi\\n' > config.worktree
            rm gitdir; echo ../../. > commondir; mv HEAD H; ln -s refs/heads/wt HEAD";
        world.bash(line, &[]);
        assert_eq!(world.sh(state), before);
    }
}

#[test]
fn a_worktree_has_ignored_templates_and_files_that_git_assumes_unchanged() {
    let model = Model::new([bash("cat gone"), say("done")]);
    let world = checkout(&model);
    world.sh(
        "echo .wrench >> .gitignore; git update-index --assume-unchanged gone; echo local > gone
        mkdir -p .wrench/prompts; echo 'Greet warmly' > .wrench/prompts/greet.md",
    );
    world.run(&["--worktree", "-p", "/greet"]).ok();
    has(json!(model.messages()).to_string(), "Greet warmly");
    has(model.results().remove(0), "local");
    has_no_worktree(&world);
}

#[test]
fn a_worktree_that_holds_a_secret_is_left_whole() {
    let model = Model::new([]);
    let world = checkout(&model);
    world.config("[sandbox]\nsecrets = ['*.log']");
    isolate(&world, &model, [bash("echo key > new.log")], &[]);
    let drop = format!("/worktrees drop {}", world.sh("ls .wrench-worktrees").trim());
    world.run(&["-p", &drop]).fails(1, "for the user to delete");
    assert_eq!(world.sh("cat .wrench-worktrees/*/new.log .wrench-worktrees/*/gone"), "key\none\n");
}

#[test]
fn a_headless_run_waits_for_a_background_subagent_also_in_the_basic_sandbox() {
    let model = Model::answering(|request| {
        let history = request["messages"].to_string();
        let has_called = history.contains("tool_call_id");
        match history.contains("You are a subagent") {
            true if has_called => say("inner answer"),
            true => bash("echo new > new"),
            _ if !has_called => {
                call("subagent", json!({ "prompt": "work", "isolate": true, "background": true }))
            }
            _ if history.contains("inner answer") => say("all done"),
            _ if history.contains("has ended") => call("subagent_job", json!({ "action": "wait" })),
            _ => say("too early"),
        }
    });
    let mut world = World::unprivileged();
    world.lacks_namespaces = true;
    world.connect(&model);
    world.config("[sandbox]\nbasic = true");
    world.sh(CHECKOUT);
    has(world.run(&["-p", "go"]).ok(), "all done");
    apply(&world).ok();
    assert_eq!(world.read("new"), "new\n");
    has_no_worktree(&world);
}

#[test]
fn a_session_keeps_its_worktree_while_that_has_work_and_goes_on_in_it() {
    let model = Model::new([bash("echo new > new"), say("made"), bash("cat new"), say("read")]);
    let world = checkout(&model);
    let first = world.run(&["--worktree", "mine", "-p", "make it"]);
    has(&first.err, "/worktrees apply mine");
    assert!(!world.exists("new"));

    world.run(&["--worktree", "--continue", "-p", "read it"]).ok();
    has(json!(model.messages()).to_string(), "make it");
    has(model.results().remove(1), "new");
    has(world.run(&["-p", "/worktrees"]).ok(), "mine  1 changed file");
    world.tool("worktree", json!({ "action": "drop", "name": "mine" }), &[]).fails(1, "another");
    apply(&world).ok();
    assert_eq!(world.read("new"), "new\n");

    has(world.run(&["--worktree", "-p", "/worktrees"]).err, "was removed");
    has_no_worktree(&world);
}

#[test]
fn a_prompt_is_never_taken_for_the_name_of_a_worktree() {
    let world = checkout(&Model::new([]));
    world.run(&["--worktree", "fix", "the", "bug"]).fails(2, "--worktree=NAME");
    world.run(&["--worktree", "fix the bug"]).fails(2, "--worktree=NAME");
    world.run(&["--worktree=../up", "-p", "go"]).fails(2, "cannot name a worktree");
    has_no_worktree(&world);
}

#[test]
fn after_a_kill_work_is_kept_and_told_of_and_a_clean_worktree_is_tidied() {
    let model = Model::new([]);
    let world = checkout(&model);
    for step in ["echo new > new", "true"] {
        let (reached, is_reached) = std::sync::mpsc::channel();
        let (release, is_released) = std::sync::mpsc::channel::<()>();
        let hold = made(move |_| {
            reached.send(()).unwrap();
            is_released.recv().ok();
            say("too late")
        });
        model.add([
            call("subagent", json!({ "prompt": "work", "isolate": true })),
            bash(step),
            hold,
        ]);
        let mut wrench = world.spawn(&["-p", "go"]);
        is_reached.recv().unwrap();
        wrench.kill().unwrap();
        wrench.wait().unwrap();
        drop(release);
    }
    has(world.run(&["-p", "/worktrees"]).ok(), "1 changed file");
    assert_eq!(
        world.sh("ls .wrench-worktrees | wc -l; cat .wrench-worktrees/*/new").trim(),
        "1\nnew"
    );

    model.add([say("seen")]);
    world.run(&["--continue", "-p", "and now?"]).ok();
    has(json!(model.messages()).to_string(), "Subagent 1 has ended (interrupted)");
}
