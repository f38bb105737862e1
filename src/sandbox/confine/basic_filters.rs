//! The Landlock rules and the seccomp filter of a command that has no namespaces to rely on.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::fs::{FileType, Mode, OFlags};
use seccompiler::{BackendError, BpfProgram, SeccompCmpOp, SeccompRule};

use super::{
    Plan,
    filters::{argument, refusing},
};

/// The rest of /dev holds disks and the user's terminals.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const SHARED_MEMORY: &str = "/dev/shm";

const REFUSED_CALLS: &[libc::c_long] = &[
    libc::SYS_io_uring_setup,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_mount_setattr,
    // With no IPC namespace, these would reach the user's other programs.
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_msgctl,
    libc::SYS_msgget,
    libc::SYS_msgrcv,
    libc::SYS_msgsnd,
    libc::SYS_semctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_shmget,
];

/// Each by its level and name. They would share a port with a server of the user's, connect later
/// than the check, or send packets elsewhere than to the checked address.
const REFUSED_OPTIONS: [(i32, i32); 9] = [
    (libc::SOL_SOCKET, libc::SO_REUSEPORT),
    (libc::SOL_SOCKET, libc::SO_BINDTODEVICE),
    (libc::SOL_SOCKET, SO_BINDTOIFINDEX),
    (libc::SOL_TCP, libc::TCP_FASTOPEN_CONNECT),
    (libc::SOL_TCP, libc::TCP_ULP),
    (libc::SOL_IP, libc::IP_OPTIONS),
    (libc::SOL_IPV6, libc::IPV6_RTHDR),
    (libc::SOL_IPV6, libc::IPV6_2292RTHDR),
    (libc::SOL_IPV6, libc::IPV6_2292PKTOPTIONS),
];
const SO_BINDTOIFINDEX: i32 = 62;

#[derive(Clone, Copy, PartialEq)]
pub enum Network {
    None,
    /// Plain TCP alone, by way of the supervisor.
    Supervised,
    All,
}

type Refusals = BTreeMap<libc::c_long, Vec<SeccompRule>>;

/// `sealed` are the protected places that get no right to write.
pub fn landlock(plan: &Plan, sealed: &[PathBuf]) -> Result<Option<OwnedFd>, RulesetError> {
    let all = AccessFs::from_all(ABI::V9) & !AccessFs::IoctlDev;
    let read = AccessFs::from_read(ABI::V9);
    let everything = [PathBuf::from("/")];
    // A socket in the workspace may be a host's; one in the private folder is the sandbox's own.
    let write = if plan.writable == everything { all } else { all & !AccessFs::ResolveUnix };
    let readable = plan.readable.as_deref().unwrap_or(&everything);
    let mut handled = Ruleset::default().handle_access(all)?;
    if plan.proxied.is_some() {
        // No port is granted: the supervisor binds and connects for the command.
        handled = handled.handle_access(AccessNet::BindTcp | AccessNet::ConnectTcp)?;
    }
    let mut ruleset = handled
        .scope(Scope::from_all(ABI::V9))?
        .create()?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::ReadFile | AccessFs::WriteFile))?
        .add_rules(path_beneath_rules(&plan.terminal, AccessFs::ReadFile | AccessFs::WriteFile))?
        .add_rules(path_beneath_rules([&plan.temp], all))?;

    let mut unreadable: Vec<&Path> = plan.hidden.iter().map(PathBuf::as_path).collect();
    unreadable.push(Path::new("/dev"));
    let mut unwritable = unreadable.clone();
    unwritable.extend(sealed.iter().map(PathBuf::as_path));
    let mut readable: Vec<PathBuf> = readable.iter().flat_map(|it| it.canonicalize()).collect();
    let mut writable = plan.writable.clone();
    if plan.readable.is_none() {
        readable.push(SHARED_MEMORY.into());
        // POSIX semaphores live there, and Python's multiprocessing needs them.
        if plan.writable.iter().any(|root| plan.cwd.starts_with(root)) {
            writable.push(SHARED_MEMORY.into());
        }
    }

    let is_shown = |root: &&PathBuf| !plan.hidden.iter().any(|secret| root.starts_with(secret));
    for root in readable.iter().filter(is_shown) {
        // A right on a folder holds for all below it, so `ls ~` costs the names in ~/.ssh.
        grant(&mut ruleset, root, AccessFs::ReadDir.into())?;
        grant_around(&mut ruleset, root, &unreadable, read)?;
    }
    for root in writable.iter().filter(is_shown) {
        grant(&mut ruleset, root, AccessFs::ReadDir.into())?;
        grant_around(&mut ruleset, root, &unwritable, write)?;
    }
    Ok(ruleset.into())
}

/// Grants all that is below `folder`, but for `holes` and the folders on the way to them.
fn grant_around(
    ruleset: &mut RulesetCreated,
    folder: &Path,
    holes: &[&Path],
    access: BitFlags<AccessFs>,
) -> Result<(), RulesetError> {
    if holes.contains(&folder) {
        return Ok(());
    }
    let below: Vec<&Path> = holes.iter().copied().filter(|it| it.starts_with(folder)).collect();
    if below.is_empty() {
        return grant(ruleset, folder, access);
    }
    let on_the_way: BTreeSet<&OsStr> =
        below.iter().filter_map(|hole| hole.strip_prefix(folder).ok()?.iter().next()).collect();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if !on_the_way.contains(entry.file_name().as_os_str()) {
            grant(ruleset, &entry.path(), access)?;
        }
    }
    on_the_way.iter().try_for_each(|name| grant_around(ruleset, &folder.join(name), &below, access))
}

/// A link gets nothing, since it may lead to a secret. What it leads to has rights of its own.
fn grant(
    ruleset: &mut RulesetCreated,
    path: &Path,
    access: BitFlags<AccessFs>,
) -> Result<(), RulesetError> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let Ok(file) = rustix::fs::open(path, flags, Mode::empty()) else { return Ok(()) };
    let access = match rustix::fs::fstat(&file).map(|it| FileType::from_raw_mode(it.st_mode)) {
        Ok(FileType::Directory) => access,
        Ok(FileType::RegularFile) => access & AccessFs::from_file(ABI::V9),
        _ => return Ok(()),
    };
    if !access.is_empty() {
        ruleset.add_rule(PathBeneath::new(file, access))?;
    }
    Ok(())
}

/// Refuses every way to send that does not pass the supervisor.
fn keep_to_plain_tcp(refused: &mut Refusals) -> Result<(), BackendError> {
    use SeccompCmpOp::{Eq, MaskedEq, Ne};
    let mut refuse = |call, conditions| {
        SeccompRule::new(conditions).map(|rule| refused.entry(call).or_default().push(rule))
    };
    for family in [libc::AF_INET, libc::AF_INET6] {
        let is_family = argument(0, Eq, family)?;
        // Together, these are all kinds but SOCK_STREAM, which is 1.
        for (mask, value) in [(1, 0), (2, 2), (4, 4), (8, 8)] {
            refuse(libc::SYS_socket, vec![is_family.clone(), argument(1, MaskedEq(mask), value)?])?;
        }
        let not_tcp = argument(2, Ne, libc::IPPROTO_TCP)?;
        refuse(libc::SYS_socket, vec![is_family, argument(2, Ne, 0)?, not_tcp])?;
    }
    // Dev servers list the machine's addresses, and fail if they cannot.
    let not_routes = argument(2, Ne, libc::NETLINK_ROUTE)?;
    refuse(libc::SYS_socket, vec![argument(0, Eq, libc::AF_NETLINK)?, not_routes])?;
    for (level, name) in REFUSED_OPTIONS {
        refuse(libc::SYS_setsockopt, vec![argument(1, Eq, level)?, argument(2, Eq, name)?])?;
    }
    let has_flag = |index, flag: i32| argument(index, MaskedEq(flag as u64), flag);
    for (call, index) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
        refuse(call, vec![has_flag(index, libc::MSG_FASTOPEN)?])?;
    }
    // A process that outlived Wrench could otherwise become its own supervisor.
    refuse(libc::SYS_seccomp, vec![has_flag(1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as i32)?])
}

pub fn seccomp(landlock: i32, network: Network) -> Result<BpfProgram, BackendError> {
    let mut refused: Refusals = REFUSED_CALLS.iter().map(|call| (*call, Vec::new())).collect();
    // No socket is of this family. It keeps the list from being empty, which a rule may not be.
    let mut families = vec![libc::AF_UNSPEC];
    if network != Network::None {
        families.extend([libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]);
    }
    let mut pairs = vec![SeccompRule::new(vec![argument(0, SeccompCmpOp::Ne, libc::AF_UNIX)?])?];
    if landlock >= 9 {
        families.push(libc::AF_UNIX);
    } else {
        // One end of a datagram pair can be aimed at any socket's path.
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            pairs.push(SeccompRule::new(vec![argument(1, SeccompCmpOp::MaskedEq(0xf), kind)?])?);
        }
    }
    let other_family = families.into_iter().map(|family| argument(0, SeccompCmpOp::Ne, family));
    let other_family = SeccompRule::new(other_family.collect::<Result<_, _>>()?)?;
    refused.insert(libc::SYS_socket, vec![other_family]);
    refused.insert(libc::SYS_socketpair, pairs);
    if network == Network::Supervised {
        keep_to_plain_tcp(&mut refused)?;
        if cfg!(target_arch = "x86_64") {
            // The x32 numbers of sendmsg, sendmmsg and setsockopt are not the usual ones.
            refused.extend([518, 538, 541].map(|call| (call, Vec::new())));
        }
    }
    refusing(refused)
}
