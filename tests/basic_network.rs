//! The network of commands on machines without user namespaces, where they share the user's loopback.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
};

use crate::support::*;

const BASIC: &str = "[sandbox]\nbasic = true\n";

/// `attempt` prints how a step ended.
const PRELUDE: &str = "import errno, os, socket, sys
from socket import *
def attempt(name, step):
    try:
        step()
        print(name, 'works')
    except OSError as error:
        print(name, errno.errorcode[error.errno])
";

fn worlds() -> Vec<World> {
    let mut worlds = World::for_each_user();
    for world in &mut worlds {
        world.lacks_namespaces = true;
        world.config(BASIC);
    }
    worlds
}

fn python(world: &World, script: &str, flags: &[&str]) -> String {
    world.write("script.py", format!("{PRELUDE}{script}"));
    world.bash("/usr/bin/python3 script.py", flags).ok()
}

/// The port of a server of the user's, which greets whoever comes.
fn service() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            client.write_all(b"from the user").ok();
        }
    });
    port
}

#[test]
fn a_command_reaches_a_server_of_the_users_by_no_means() {
    let port = service();
    let script = format!(
        "address = ('127.0.0.1', {port})
attempt('connect', lambda: socket().connect(address))
attempt('unspecified', lambda: socket().connect(('0.0.0.0', {port})))
attempt('sendto', lambda: socket().sendto(b'x', MSG_FASTOPEN, address))
attempt('sendmsg', lambda: socket().sendmsg([b'x'], [], MSG_FASTOPEN, address))
attempt('deferred', lambda: socket().setsockopt(IPPROTO_TCP, 30, 1))
attempt('udp', lambda: socket(AF_INET, SOCK_DGRAM))
attempt('mptcp', lambda: socket(AF_INET, SOCK_STREAM, 262))
attempt('share', lambda: socket().setsockopt(SOL_SOCKET, SO_REUSEPORT, 1))
attempt('take', lambda: socket().bind(address))
attempt('beside', lambda: socket().bind(('127.0.0.2', {port})))
"
    );
    let expected = "connect ECONNREFUSED\nunspecified ECONNREFUSED\nsendto EPERM\nsendmsg EPERM\n\
        deferred EPERM\nudp EPERM\nmptcp EPERM\nshare EPERM\ntake EADDRINUSE\nbeside EADDRNOTAVAIL";
    for world in worlds() {
        let output = python(&world, &script, &[]);
        has(&output, expected);
        has(&output, &format!("hosts = [\"localhost:{port}\"]"));
    }
}

#[test]
fn a_named_service_is_reached_but_not_in_read_only_and_its_port_is_reserved() {
    let port = service();
    let fetch = format!("cat < /dev/tcp/127.0.0.1/{port}");
    let bind = format!("attempt('bind', lambda: socket().bind(('127.0.0.1', {port})))");
    for world in worlds() {
        world.config(&format!("{BASIC}hosts = ['localhost:{port}']"));
        has(world.bash(&fetch, &[]).ok(), "from the user");
        let output = python(&world, &bind, &[]);
        has(&output, "bind EADDRINUSE");
        has(&output, "belongs to a service that [sandbox] names");
        let script = "attempt('socket', socket); print('HTTP_PROXY' in os.environ)";
        has(python(&world, script, &["--permissions", "read-only"]), "socket EPERM\nFalse");
    }
}

#[test]
fn a_server_listens_on_the_loopback_alone_and_its_command_reaches_it() {
    let script = "for host in ['127.0.0.1', '0.0.0.0', None]:
    server = socket()
    if host:
        server.bind((host, 0))
    server.listen()
    client = create_connection(server.getsockname())
    server.accept()[0].sendall(b'reached')
    print(server.getsockname()[0], client.recv(7).decode())
";
    for mut world in worlds() {
        // The oldest that has rules for TCP.
        world.set("WRENCH_LANDLOCK", "4");
        has(python(&world, script, &[]), &"127.0.0.1 reached\n".repeat(3));
    }
}

#[test]
fn a_dev_server_is_fetched_from_outside_and_by_the_next_command() {
    let server = "server = create_server(('0.0.0.0', 0))
while True:
    with server.accept()[0] as client:
        client.sendall(b'from inside')
";
    for mut world in worlds() {
        let start = json!({ "command": "/usr/bin/python3 server.py" });
        let model = Model::new([call("job_start", start), say("Done.")]);
        world.connect(&model);
        world.write("server.py", format!("{PRELUDE}{server}"));
        let mut sdk = Sdk::start(&world, &[]);
        let session = sdk.session();
        sdk.turn(&session, "start it");
        let text = |it: &Value| it["params"]["text"].as_str().unwrap_or_default().to_owned();
        let notice = sdk.wait(|it| it["method"] == "notice" && text(it).contains("is open at"));
        let port: u16 = text(&notice).rsplit(':').next().unwrap().parse().unwrap();
        let mut greeting = String::new();
        TcpStream::connect(("127.0.0.1", port)).unwrap().read_to_string(&mut greeting).unwrap();
        assert_eq!(greeting, "from inside");
        model.add([bash(&format!("cat < /dev/tcp/127.0.0.1/{port}")), say("Done.")]);
        sdk.turn(&session, "fetch it");
        has(model.results().pop().unwrap(), "from inside");
    }
}

#[test]
fn multiprocessing_works_and_with_a_manager_unless_doctor_says_otherwise() {
    let script = "import multiprocessing
if __name__ == '__main__':
    print(multiprocessing.get_context('spawn').Pool(1).map(abs, [-42]))
    attempt('unix', lambda: socket(AF_UNIX))
    attempt('manager', lambda: multiprocessing.get_context('forkserver').Manager().list())
";
    let world = worlds().pop().unwrap();
    let lacks_sockets = world.run(&["doctor"]).out.contains("cannot use Unix sockets");
    let expected =
        if lacks_sockets { "[42]\nunix EPERM" } else { "[42]\nunix works\nmanager works" };
    has(python(&world, script, &[]), expected);
}

#[test]
fn a_commit_works_from_a_subfolder() {
    for mut world in worlds() {
        world.write("part/file", "new");
        world.sh("git init -q");
        world.work = world.work.join("part");
        world.bash("git add file && git commit -qm inner", &[]).ok();
        has(world.sh("git log --oneline"), "inner");
    }
}

#[test]
fn doctor_says_whether_commands_have_a_proxy() {
    let mut world = worlds().remove(0);
    has(world.run(&["doctor"]).out, "commands share your loopback");
    world.set("WRENCH_LANDLOCK", "3");
    has(world.run(&["doctor"]).out, "commands have no proxy");
    has(python(&world, "attempt('socket', socket)", &[]), "socket EPERM");
}
