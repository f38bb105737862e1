//! The Landlock rules and the seccomp filter of a command that has no namespaces to rely on.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::fs::{FileType, Mode, OFlags};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use super::Plan;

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

/// `sealed` are the protected places that get no right to write.
pub fn landlock(plan: &Plan, sealed: &[PathBuf]) -> Result<Option<OwnedFd>, RulesetError> {
    let all = AccessFs::from_all(ABI::V9) & !AccessFs::IoctlDev;
    let read = AccessFs::from_read(ABI::V9);
    let everything = [PathBuf::from("/")];
    // A socket in the workspace may be a host's; one in the private folder is the sandbox's own.
    let write = if plan.writable == everything { all } else { all & !AccessFs::ResolveUnix };
    let readable = plan.readable.as_deref().unwrap_or(&everything);
    let mut ruleset = Ruleset::default()
        .handle_access(all)?
        .scope(Scope::from_all(ABI::V9))?
        .create()?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::ReadFile | AccessFs::WriteFile))?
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

pub fn seccomp(landlock: i32, network: bool) -> Result<BpfProgram, BackendError> {
    let argument = |index, test, value: i32| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)
    };
    let mut refused: BTreeMap<libc::c_long, Vec<SeccompRule>> =
        REFUSED_CALLS.iter().map(|call| (*call, Vec::new())).collect();
    // No socket is of this family. It keeps the list from being empty, which a rule may not be.
    let mut families = vec![libc::AF_UNSPEC];
    if network {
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
    if cfg!(target_arch = "x86_64") {
        const X32: libc::c_long = 0x4000_0000;
        refused.extend(refused.keys().map(|call| (call | X32, Vec::new())).collect::<Vec<_>>());
    }
    #[cfg(target_pointer_width = "32")]
    let refused = refused.into_iter().map(|(call, rules)| (call.into(), rules)).collect();
    let deny = SeccompAction::Errno(libc::EPERM as u32);
    SeccompFilter::new(refused, SeccompAction::Allow, deny, std::env::consts::ARCH.try_into()?)?
        .try_into()
}
