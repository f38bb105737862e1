//! A command's child shares Wrench's memory until its `exec`, where an allocation could corrupt the heap.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    collections::BTreeMap,
    path::Path,
    rc::Rc,
};

use super::{Actor, Ceiling, Environment, Invocation, PermissionMode, Places, Reach, Sandbox};
use crate::{
    kernel::Scope,
    process::{Child, Errors, Launch},
};

thread_local! {
    // The child runs on the thread-local storage of the thread that started it.
    static PARENT: Cell<u32> = const { Cell::new(0) };
    static CHILD_CALLS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

fn count() {
    if PARENT.get() != 0 && PARENT.get() != std::process::id() {
        CHILD_CALLS.set(CHILD_CALLS.get() + 1);
    }
}

// SAFETY: each call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count();
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count();
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn confined(folder: &Path, program: &str) -> (Sandbox, Launch) {
    let home = folder.join("home");
    let places = Places {
        workspace: folder.join("work"),
        wrench_home: home.join(".wrench"),
        home,
        origin: None,
    };
    std::fs::create_dir_all(places.workspace.join(".git/hooks")).unwrap();
    std::fs::create_dir_all(places.home.join(".ssh")).unwrap();
    std::fs::write(places.home.join(".netrc"), "").unwrap();
    let sandbox = Sandbox::new(places, Environment::default(), Ceiling::NONE);
    let rights = Rc::new(sandbox.own_rights().unwrap());
    let actor = Actor { rights, mode: PermissionMode::Workspace, read_only: false };
    let invocation = Invocation {
        program: Path::new(program),
        arguments: &[],
        cwd: &sandbox.places.workspace,
        variables: &BTreeMap::new(),
        null_input: true,
        terminal: None,
        matched_secrets: &[],
        proxied: None,
        is_server: false,
    };
    let launch = sandbox.launch(&actor, Reach::Confined, &invocation).unwrap();
    (sandbox, launch)
}

/// Whether the program started, and how often its child called the allocator.
fn start(launch: Launch) -> (bool, usize) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    tokio::task::LocalSet::new().block_on(&runtime, async {
        PARENT.set(std::process::id());
        let started =
            Child::spawn_in(&Scope::new("test".into(), None), "", launch, Errors::Apart, None);
        PARENT.set(0);
        (started.is_ok(), CHILD_CALLS.take())
    })
}

#[test]
fn the_child_of_a_confined_command_never_allocates() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().canonicalize().unwrap();
    let (_sandbox, launch) = confined(&folder, "/bin/true");
    assert_eq!(start(launch), (true, 0));
    let (_sandbox, launch) = confined(&folder, "/no/such/program");
    assert_eq!(start(launch), (false, 0));

    let (_sandbox, mut launch) = confined(&folder, "/bin/true");
    launch.confine = Some(Box::new(|| {
        std::hint::black_box(Box::new(1));
        Ok(())
    }));
    assert_eq!(start(launch), (true, 2), "the count must notice a child that does allocate");
}

#[test]
fn the_children_that_work_in_the_proxys_namespace_never_allocate() {
    let scratch = tempfile::tempdir().unwrap();
    let (sandbox, _) = confined(&scratch.path().canonicalize().unwrap(), "/bin/true");
    let mut rights = sandbox.own_rights().unwrap();
    rights.declared.net = super::Allowed::Session;
    let actor =
        Actor { rights: Rc::new(rights), mode: PermissionMode::Workspace, read_only: false };
    PARENT.set(std::process::id());
    let loopback = sandbox.proxied_loopback(&actor, Reach::Confined).unwrap().unwrap();
    loopback.socket(([127, 0, 0, 1], 0).into()).unwrap();
    PARENT.set(0);
    assert_eq!(CHILD_CALLS.take(), 0);
}
