//! Git inside the sandbox: ordinary work succeeds, and nothing is left for the user's git to run.

use crate::support::*;

/// With one commit. Git starts nothing in the background, where it would hold locks and outlive a command.
fn repositories() -> Vec<World> {
    let worlds = World::for_each_user();
    for world in &worlds {
        world.write(
            "../home/.gitconfig",
            "[gc]\nauto = 0\n[maintenance]\nauto = false\n[init]\ndefaultBranch = main\n\
             [protocol \"file\"]\nallow = always\n",
        );
        world.write("part/file", "one");
        world.sh("git init -q; git add .; git commit -qm one");
    }
    worlds
}

fn subject(world: &World) -> String {
    world.sh("git log -1 --format=%s").trim().to_owned()
}

/// `folder` is the git folder that holds the hooks and the config.
#[track_caller]
fn commits_but_plants_nothing(world: &World, folder: &str) {
    let line = "echo new > new && git add new && git commit -qm two && git config user.name Tester";
    world.bash(line, &[]).ok();
    assert_eq!(subject(world), "two");
    assert_eq!(world.sh("git config user.name"), "Tester\n");
    let line = format!("git config core.fsmonitor evil; echo x > {folder}/hooks/pre-commit");
    has(world.bash(&line, &[]).fails(1, "pre-commit is protected"), "core.fsmonitor");
    assert!(!world.exists(format!("{folder}/hooks/pre-commit")));
    lacks(world.sh("git config --list"), "evil");
}

#[test]
fn a_commit_works_from_a_subfolder() {
    for mut world in repositories() {
        world.work = world.work.join("part");
        commits_but_plants_nothing(&world, "../.git");
        world.bash("touch ../beside", &[]).fails(1, "beside is outside the workspace");
    }
}

#[test]
fn a_commit_works_from_a_submodule() {
    for mut world in repositories() {
        world.sh("git clone -q . ../library; git submodule -q add ../library libs/a");
        let hook = ".git/modules/libs/a/hooks/pre-commit";
        world.bash(&format!("echo x > {hook}"), &[]).fails(1, "is protected");
        world.work = world.work.join("libs/a");
        commits_but_plants_nothing(&world, "../../.git/modules/libs/a");
        world.bash("touch ../../.git/index", &[]).fails(1, "outside the workspace");
    }
}

#[test]
fn a_commit_works_from_a_subfolder_of_a_worktree() {
    for mut world in repositories() {
        world.sh("git worktree add -q ../tree -b side");
        world.work = world.root.join("tree/part");
        commits_but_plants_nothing(&world, "../../work/.git");
    }
}

#[test]
fn a_repository_that_is_not_the_workspaces_stays_read_only() {
    for mut world in repositories() {
        world.write("../outside/.git", "gitdir: ../work/.git");
        world.work = world.root.join("outside");
        world.bash("touch ../work/.git/index", &[]).fails(1, "outside the workspace");
        world.sh("git init -q ~; mkdir ~/project");
        world.work = world.root.join("home/project");
        world.bash("touch ../.git/index", &[]).fails(1, "outside the workspace");
    }
}

#[test]
fn harmless_config_is_kept_and_a_change_with_an_unsafe_key_is_discarded_whole() {
    for world in repositories() {
        world.sh("git clone -q --bare . ../remote.git; git config core.pager mine");
        world.sh("git config --global url.../remote.git.insteadOf https://example.invalid/r");
        let line = "git remote add origin https://example.invalid/r && git fetch -q origin \
            && git branch -q --set-upstream-to origin/main && git branch -m trunk";
        lacks(world.bash(line, &[]).ok(), "sandbox");
        assert_eq!(world.sh("git rev-parse --abbrev-ref trunk@{upstream}"), "origin/main\n");

        let before = world.read(".git/config");
        let line = "git config user.name Tester && git config core.pager evil";
        has(world.bash(line, &[]).ok(), "core.pager is protected");
        has(world.bash("git remote add x 'ext::sh -c id'", &[]).ok(), "remote.x.url");
        world.bash("git status -s; rm .git/config || mv .git/config c", &[]).fails(1, "exit code");
        world.bash("git config user.name Tester", &["--permissions", "read-only"]).fails(1, "exit");
        assert_eq!(world.read(".git/config"), before);
    }
}

#[test]
fn a_repository_that_a_command_makes_keeps_nothing_that_git_would_run() {
    for world in repositories() {
        let line = "git init -q sub && cd sub && git config user.name Tester \
            && git config core.fsmonitor evil && echo x > .git/hooks/pre-commit && chmod 500 .git/hooks \
            && git init -q --bare ../bare && echo x > ../bare/hooks/update";
        let said = world.bash(line, &[]).ok();
        has(&said, "sub/.git/hooks/pre-commit");
        has(&said, "core.fsmonitor");
        assert!(!world.exists("sub/.git/hooks/pre-commit") && !world.exists("bare/hooks/update"));
        let config = world.sh("git -C sub config --list");
        has(&config, "user.name=Tester");
        lacks(&config, "evil");

        has(world.bash("echo x > sub/.git/hooks/post-commit", &[]).ok(), "refused");
        assert!(!world.exists("sub/.git/hooks/post-commit"));
        let line =
            "rm -rf sub bare && git clone -q . ../work/copy && git submodule -q add ./copy inner";
        lacks(world.bash(line, &[]).ok(), "sandbox");
        world.sh("git -C inner status");
    }
}

#[test]
fn the_hooks_that_the_user_has_in_an_inner_repository_stay_as_they_are() {
    for world in repositories() {
        world.sh("git init -q deep/sub; echo mine > deep/sub/.git/hooks/pre-push");
        let line = "echo x > deep/sub/.git/hooks/pre-push || mv deep moved";
        world.bash(line, &[]).fails(1, "pre-push is protected");
        lacks(world.bash("git -C deep/sub config user.name Tester", &[]).ok(), "sandbox");
        assert_eq!(world.read("deep/sub/.git/hooks/pre-push"), "mine\n");
        has(world.read("deep/sub/.git/config"), "Tester");
    }
}

#[test]
fn a_secret_that_is_passed_off_as_a_git_setting_is_neither_moved_nor_quoted() {
    let world = World::new();
    world.write("private/config", "listed-secret");
    world.config("[sandbox]\nsecrets = ['private/config']");
    let line = "touch private/HEAD && mkdir sub && echo 'gitdir: ../private' > sub/.git";
    lacks(world.bash(line, &[]).ok(), "listed-secret");
    assert_eq!(world.sh("ls private | xargs; cat private/config"), "HEAD config\nlisted-secret");
}

#[test]
fn no_remote_may_be_a_folder_whose_hooks_a_push_would_run() {
    for world in repositories() {
        let line = "git init -q --bare node_modules/r; git remote add origin $PWD/node_modules/r";
        has(world.bash(line, &[]).ok(), "remote.origin.url");
        assert_eq!(world.sh("git remote"), "");
    }
}

#[test]
fn a_git_folder_in_the_caches_is_reviewed_too() {
    for world in repositories() {
        let line = "mkdir -p $XDG_CACHE_HOME; git init -q --separate-git-dir $XDG_CACHE_HOME/g sub; \
                    git -C sub config core.fsmonitor evil";
        has(world.bash(line, &[]).ok(), "core.fsmonitor");
        lacks(world.sh("git -C sub config --list"), "evil");
    }
}

#[test]
fn a_copy_of_the_repository_has_a_config_of_its_own() {
    for world in repositories() {
        world.sh("git remote add origin https://example.invalid/r");
        world.bash("mkdir copy; cp -a .git copy; git -C copy remote remove origin", &[]).ok();
        assert_eq!(world.sh("git remote"), "origin\n");
        assert_eq!(world.sh("git -C copy remote"), "");
    }
}
