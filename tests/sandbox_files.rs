//! What a confined command may write outside the workspace: its own `/tmp`, caches and sockets.

use std::{
    fs,
    os::{
        linux::net::SocketAddrExt,
        unix::{
            fs::PermissionsExt,
            net::{SocketAddr, UnixDatagram, UnixListener},
        },
    },
    path::Path,
};

use crate::support::*;

/// A folder of the host's in `/tmp`, which anyone may change.
fn host_folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    open_to_all(folder.path());
    folder
}

fn open_to_all(path: &Path) {
    fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
}

fn with_older_landlock() -> Vec<World> {
    let mut worlds = World::for_each_user();
    for world in &mut worlds {
        world.set("WRENCH_LANDLOCK", "8");
    }
    worlds
}

#[test]
fn commands_and_file_tools_share_a_tmp_that_ends_with_the_run() {
    for mut world in World::for_each_user() {
        let path = format!("/tmp/made{}", world.root.file_name().unwrap().display());
        let model = Model::new([
            bash(&format!("mkdir {path} && echo first > {path}/a && pwd -P")),
            call("read", json!({ "path": format!("{path}/a") })),
            call("write", json!({ "path": format!("{path}/b"), "content": "second" })),
            bash(&format!("cat {path}/b")),
            say("done"),
        ]);
        world.connect(&model);
        world.run(&["-p", "go"]).ok();
        let results = model.results();
        has(&results[0], world.work.to_str().unwrap());
        has(&results[1], "first");
        assert_eq!(results[3], "second");
        assert!(!Path::new(&path).exists());
        world.bash(&format!("ls {path}"), &[]).fails(1, "No such file");
    }
}

#[test]
fn what_was_in_tmp_stays_readable_and_unchanged() {
    for world in World::for_each_user() {
        let host = host_folder();
        let path = host.path().display();
        for name in ["file", "secret"] {
            open_to_all(&world.write(host.path().join(name), format!("the {name}")));
        }
        world.config(&format!("[sandbox]\nsecrets = ['{path}/secret']"));
        has(world.bash(&format!("cat {path}/file"), &[]).ok(), "the file");
        let line = format!("echo x > {path}/file || rm {path}/file || touch {path}/new");
        world.bash(&line, &[]).fails(1, &format!("{path}/file is outside the workspace"));
        let line = format!("cat {path}/secret || cat $(realpath {path})/secret");
        lacks(world.bash(&line, &[]).fails(1, "on the list of secret paths"), "the secret");
        has(world.bash(&format!("find {path}"), &[]).ok(), &format!("write {path}/. to walk"));
        has(world.bash(&format!("find {path}/."), &[]).ok(), "/./file");
        world.bash(&format!("rm -rf {path}"), &[]);
        assert_eq!(world.read(host.path().join("file")), "the file");
    }
}

#[test]
fn the_hosts_sockets_and_pipes_in_tmp_stay_out_of_reach() {
    for world in World::for_each_user() {
        let host = host_folder();
        for folder in [host.path(), &world.root.join("outside")] {
            let _listener = UnixListener::bind(folder.join("socket")).unwrap();
            open_to_all(&folder.join("socket"));
            let folder = folder.display();
            world.sh(&format!("mkfifo -m 666 {folder}/pipe"));
            let connect = format!(
                "/usr/bin/python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/socket')\""
            );
            for line in [connect, format!("echo x 1<> {folder}/pipe")] {
                world.bash(&line, &[]).fails(1, "ermi");
                world.bash(&line, &["--permissions", "full"]).ok();
            }
        }
    }
}

#[test]
fn a_link_that_a_command_leaves_in_tmp_gives_the_file_tools_nothing() {
    let mut world = World::new();
    world.write("../home/.ssh/id", "ssh-secret");
    let path = format!("/tmp/link{}", world.root.file_name().unwrap().display());
    world.config(&format!(
        "[[row]]\nid = 'permissions'\nconfig = {{ allow = ['write({path}/**)'] }}"
    ));
    let model = Model::new([
        bash(&format!("ln -s ~ {path}")),
        call("read", json!({ "path": format!("{path}/.ssh/id") })),
        call("write", json!({ "path": "~/.bashrc", "content": "x" })),
        say("done"),
    ]);
    world.connect(&model);
    world.run(&["-p", "go"]);
    lacks(&model.results()[1], "ssh-secret");
    has(&model.results()[2], "outside the workspace");
    assert!(!world.exists("../home/.bashrc"));
}

#[test]
fn caches_last_and_are_neither_the_users_nor_another_workspaces() {
    for mut world in World::for_each_user() {
        world.write("../home/.cache/tool/old", "the user's");
        let caches = "$XDG_CACHE_HOME $PIP_CACHE_DIR $UV_CACHE_DIR $npm_config_cache $CARGO_HOME \
            $GOMODCACHE $GOCACHE";
        let fill = format!("for it in {caches}; do mkdir -p $it && echo kept > $it/a; done");
        let count = format!("for it in {caches}; do cat $it/a; done 2>&1 | grep -c kept; true");
        world.bash(&format!("{fill} && mkdir ~/.cache/x && cat ~/.cache/tool/old"), &[]).ok();
        assert_eq!(world.bash(&count, &[]).ok().trim(), "7");
        world.bash("echo x > ~/.cache/tool/old", &[]).fails(1, "exit code");
        assert_eq!(world.sh("ls -A ~ ~/.cache | grep -v : | xargs"), ".cache .wrench tool\n");
        world.bash("touch $XDG_CACHE_HOME/../../x", &[]).fails(1, "exit code");
        world.work = world.root.join("outside");
        assert_eq!(world.bash(&count, &[]).ok().trim(), "0");
    }
}

#[test]
fn cargo_finds_the_users_crates_where_they_were_and_adds_its_own_elsewhere() {
    for world in World::for_each_user() {
        world.write("Cargo.toml", "");
        world.write("../home/.cargo/registry/src/index/old-1.0.0/lib.rs", "the user's");
        let enter = "cd ${CARGO_HOME:-~/.cargo}/registry/src/index";
        world.bash(&format!("{enter} && mkdir new-1.0.0 && cat old-1.0.0/lib.rs"), &[]).ok();
        let line = format!("{enter} && ls && echo x > old-1.0.0/lib.rs");
        has(world.bash(&line, &[]).fails(1, "Read-only"), "new-1.0.0");
        assert_eq!(world.sh("ls ~/.cargo/registry/src/index"), "old-1.0.0\n");
    }
}

#[test]
fn multiprocessing_works_with_a_fork_server_and_a_manager() {
    for world in World::for_each_user().into_iter().chain(with_older_landlock()) {
        world.write(
            "work.py",
            "import multiprocessing\n\
             if __name__ == '__main__':\n    \
                 context = multiprocessing.get_context('forkserver')\n    \
                 with context.Manager() as manager:\n        \
                     shared = manager.list()\n        \
                     child = context.Process(target=shared.append, args=(42,))\n        \
                     child.start()\n        \
                     child.join()\n        \
                     print(list(shared))\n",
        );
        has(world.bash("/usr/bin/python3 work.py", &[]).ok(), "[42]");
    }
}

/// Prints which of the command's own sockets, and which of the host's, it can reach.
const SOCKETS: &str = r#"
import os, socket, sys, threading
folder, abstract = sys.argv[1], "\0" + sys.argv[1]
temp = os.environ["TMPDIR"]
os.symlink(folder + "/socket", temp + "/link")
def attempt(name, address, family=socket.AF_UNIX, listen=False):
    try:
        if listen:
            server = socket.socket(family)
            server.bind(address)
            server.listen()
            address = server.getsockname()
        socket.socket(family).connect(address)
        print(name)
    except OSError:
        pass
attempt("own-path", temp + "/own", listen=True)
attempt("own-abstract", abstract + "own", listen=True)
thread = threading.Thread(target=attempt, args=("own-tcp", ("127.0.0.1", 0), socket.AF_INET, True))
thread.start()
thread.join()
attempt("host-path", folder + "/socket")
attempt("host-link", temp + "/link")
attempt("host-dots", temp + "/" + os.path.relpath(folder, temp) + "/socket")
attempt("host-abstract", abstract)
try:
    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"x", folder + "/datagrams")
    print("host-datagrams")
except OSError:
    pass
"#;

#[test]
fn a_command_reaches_its_own_sockets_and_not_the_hosts_whatever_the_landlock() {
    for mut world in World::for_each_user().into_iter().chain(with_older_landlock()) {
        let folder = world.root.join("outside");
        let name = SocketAddr::from_abstract_name(folder.to_str().unwrap()).unwrap();
        let _abstract = UnixListener::bind_addr(&name).unwrap();
        let _stream = UnixListener::bind(folder.join("socket")).unwrap();
        let _datagrams = UnixDatagram::bind(folder.join("datagrams")).unwrap();
        world.write("sockets.py", SOCKETS);
        let line = format!("/usr/bin/python3 sockets.py {}", folder.display());
        assert_eq!(world.bash(&line, &[]).ok().trim(), "own-path\nown-abstract\nown-tcp");
        world.config("[sandbox]\nnetwork = true");
        lacks(world.bash(&line, &[]).ok(), "host-");
        let temp = world.work.display().to_string();
        world.set("TMPDIR", &temp);
        assert_eq!(world.bash(&line, &["--permissions", "full"]).ok().matches("host-").count(), 5);
    }
}

#[test]
fn the_lists_of_secret_and_protected_places_ignore_letter_case() {
    let world = World::new();
    world.config("[sandbox]\nsecrets = ['clé']");
    for path in ["~/.SSH/id", "~/.ſsh/id", "CLE\u{301}"] {
        world.tool("read", json!({ "path": path }), &[]).fails(1, "secret");
    }
    for path in [".Wrench/x", ".GIT/Hooks/x"] {
        world
            .tool("write", json!({ "path": path, "content": "" }), &["--yes"])
            .fails(1, "protected");
    }
}

#[test]
fn a_move_into_tmp_is_warned_of() {
    let world = World::new();
    world.write("only", "copy");
    has(world.bash("mv only /tmp/wrench-test-only", &[]).ok(), "is lost when Wrench ends");
}

#[test]
fn a_secret_that_a_pattern_names_is_given_as_the_reason() {
    let world = World::new();
    world.config("[sandbox]\nsecrets = ['*.pem']");
    world.write("key.pem", "secret");
    let run = world.bash("cat ./key.pem", &[]);
    has(run.out + &run.err, "key.pem is on the list of secret paths");
}
