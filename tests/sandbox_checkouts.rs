//! A git command that would change a locked file changes nothing, and any other is done whole.

use crate::support::*;

/// `locked` changes `.wrench/notes.md` and `part/file`, and `plain` only `part/file`. Both branch from `main`.
const HISTORY: &str =
    "git init -q -b main; git config alias.co checkout; git add .; git commit -qm one
    git switch -qc locked; echo two | tee .wrench/notes.md > part/file; git commit -qam two
    git switch -qc plain main; echo three > part/file; git commit -qam three
    git switch -q main; git clone -q --bare . ../remote.git; git remote add origin ../remote.git";

/// All that a checkout could leave behind.
const STATE: &str =
    "git status --porcelain=2 --branch --untracked-files; git for-each-ref; git stash list
    git diff; ls .git | grep -i -e merge -e pick -e sequencer -e bisect || true";

/// One for each back end.
fn checkouts() -> [World; 2] {
    [false, true].map(|lacks_namespaces| {
        let mut world = World::unprivileged();
        world.lacks_namespaces = lacks_namespaces;
        world.config("[sandbox]\nbasic = true");
        world.write(".wrench/notes.md", "one\n");
        world.write("part/file", "one\n");
        world.sh(HISTORY);
        world
    })
}

/// Runs all the lines in one command. Each must be refused for `file`.
#[track_caller]
fn changes_nothing(world: &World, file: &str, lines: &[&str]) {
    let before = world.sh(STATE);
    let refusal = format!("grep -q 'would change .*/{file},'");
    let check = |line| format!("({line}) 2>&1 | {refusal} || echo 'not refused: {line}'\n");
    let script: String = lines.iter().map(check).collect();
    has(world.bash(&script, &[]).ok(), "[no output]");
    assert_eq!(world.sh(STATE), before);
}

#[test]
fn a_switch_that_would_change_a_protected_file_is_refused_with_a_cure_that_works() {
    for world in checkouts() {
        let before = world.sh(STATE);
        let said = world.bash("git switch locked", &[]).fails(1, "before it changed any file");
        has(&said, ".wrench/notes.md");
        has(&said, "`unconfined`");
        let call = json!({ "command": "git switch locked", "unconfined": "to switch" });
        world.tool("bash", call, &["--yes"]).fails(1, "before it changed any file");
        assert_eq!(world.sh(STATE), before);

        world.bash("git switch locked", &["--permissions", "full"]).ok();
        assert_eq!(world.read(".wrench/notes.md") + &world.read("part/file"), "two\ntwo\n");
    }
}

#[test]
fn no_way_of_bringing_in_a_commit_is_done_by_half() {
    let lines = [
        "git checkout -qb new locked",
        "git switch -",
        "git switch theirs",
        "git switch --orphan empty",
        "git co locked",
        "git -c alias.up=!git up merge locked",
        "git -C part -c color.ui=always switch --detach locked",
        "cd part && git checkout locked -- ..",
        "git restore --source=locked .",
        "git reset --hard locked",
        "git reset --keep locked",
        "git merge -m plain locked",
        "git merge -Xtheirs locked",
        "git pull origin locked",
        "git pull --rebase origin locked",
        "git rebase locked",
        "git rebase plain locked",
        "git cherry-pick main..locked",
        "git revert --no-edit HEAD",
        "git bisect start locked main",
        "git rm -r .",
        "git diff main locked > $TMPDIR/patch; git apply $TMPDIR/patch",
    ];
    for world in checkouts() {
        world.sh("git fetch -q origin; git update-ref refs/remotes/origin/theirs locked");
        world.sh("git switch -q locked; git switch -q main");
        changes_nothing(&world, ".wrench/notes.md", &lines);
    }
}

#[test]
fn no_way_of_shelving_or_dropping_changes_is_done_by_half() {
    let edit = "echo edited | tee .wrench/notes.md > part/file";
    for world in checkouts() {
        world.sh(edit);
        let lines = ["git stash", "git reset --hard", "git checkout .", "git switch -f plain"];
        changes_nothing(&world, ".wrench/notes.md", &lines);
        changes_nothing(&world, ".wrench/notes.md", &["git -c rebase.autoStash=true rebase plain"]);
        world.sh("git stash -q");
        changes_nothing(&world, ".wrench/notes.md", &["git stash pop", "git stash apply 0"]);
        world.sh("touch .wrench/new part/new");
        changes_nothing(&world, ".wrench/new", &["git stash -u"]);
    }
}

#[test]
fn git_does_all_that_leaves_protected_files_as_they_are() {
    let line = "set -e; git switch -q plain; git co -q -; git checkout -q locked -- part
        git stash -q; git stash pop -q; git reset -q --hard; git reset -q locked; git reset -q origin/main
        git pull -q origin plain; git revert --no-edit HEAD; git rebase -q origin/main";
    let ahead =
        "set -e; git switch -qc next; git rebase -q origin/main; git merge -qm both -X ours plain
        git restore --staged --source=plain .; git restore --staged .";
    for world in checkouts() {
        world.sh("git fetch -q origin");
        lacks(world.bash(line, &[]).ok(), "sandbox");
        assert_eq!(world.sh("git status -s; git rev-list --count main"), "3\n");
        world.sh("git switch -q locked");
        lacks(world.bash(ahead, &[]).ok(), "sandbox");
        assert_eq!(world.sh("git status -s; git log -1 --format=%s"), "both\n");
    }
}

#[test]
fn from_a_subfolder_a_switch_is_made_only_if_it_stays_inside() {
    for mut world in checkouts() {
        world.work = world.work.join("part");
        changes_nothing(&world, ".wrench/notes.md", &["git switch locked"]);
        world.bash("git switch plain", &[]).ok();
        assert_eq!(world.read("file"), "three\n");
    }
}

#[test]
fn the_basic_sandbox_refuses_a_switch_that_would_replace_a_file_beside_a_secret() {
    let [_, world] = checkouts();
    world.config("[sandbox]\nbasic = true\nsecrets = ['.env']");
    world.sh("git switch -qc top plain; touch top; git add top; git commit -qm top");
    world.sh("git switch -q main; touch .env");
    changes_nothing(&world, "top", &["git switch top"]);
    world.bash("git switch plain", &[]).ok();
    assert_eq!(world.read("part/file"), "three\n");
}

#[test]
fn a_git_that_is_called_by_its_path_still_changes_no_protected_file_and_the_model_is_told() {
    for world in checkouts() {
        let git = world.sh("command -v git");
        let run = world.bash(&format!("{} switch locked", git.trim()), &[]);
        has(run.out + &run.err, if world.lacks_namespaces { "put back" } else { "incomplete" });
        assert_eq!(world.read(".wrench/notes.md"), "one\n");
    }
}
