//! The Landlock rules and the seccomp filter of a confined command.

use std::{collections::BTreeMap, os::fd::OwnedFd};

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use super::Plan;

/// `WRENCH_LANDLOCK` can lower it, to try the means that stand in for Landlock on an older kernel.
pub fn landlock_version() -> i32 {
    let asked = std::env::var("WRENCH_LANDLOCK").ok().and_then(|it| it.parse().ok());
    kernel_landlock_version().min(asked.unwrap_or(i32::MAX))
}

fn kernel_landlock_version() -> i32 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            std::ptr::null::<u8>(),
            0_usize,
            ASK_VERSION,
        ) as i32
    }
}

pub fn landlock(plan: &Plan) -> Result<Option<OwnedFd>, RulesetError> {
    let all = AccessFs::from_all(ABI::V9) & !AccessFs::IoctlDev;
    let read = AccessFs::from_read(ABI::V9);
    let everything = ["/".into()];
    let is_wide = plan.writable == everything;
    // A socket in the workspace may be a host's; one in the private folder is the sandbox's own.
    let write = if is_wide { all } else { all & !AccessFs::ResolveUnix };
    let mut ruleset = Ruleset::default()
        .handle_access(all)?
        .scope(Scope::from_all(ABI::V9))?
        .create()?
        .add_rules(path_beneath_rules(plan.readable.as_deref().unwrap_or(&everything), read))?
        .add_rules(path_beneath_rules(["/dev"], read | AccessFs::WriteFile))?
        .add_rules(path_beneath_rules(&plan.writable, write))?
        .add_rules(path_beneath_rules([&plan.temp], all))?;
    for overlay in &plan.substitutes.overlays {
        let access = if overlay.allows_sockets { all } else { all & !AccessFs::ResolveUnix };
        ruleset = ruleset.add_rules(path_beneath_rules([&overlay.own], access))?;
    }
    Ok(ruleset.into())
}

/// What keeps a command from the host's Unix sockets.
#[derive(Clone, Copy, PartialEq)]
pub enum SocketGuard {
    Landlock,
    /// It sees only `connect`, which a datagram socket can do without.
    Supervisor,
    /// The command gets no Unix sockets at all.
    Seccomp,
}

/// A test of one of a call's arguments, as a 32-bit number.
pub fn argument(
    index: u8,
    test: SeccompCmpOp,
    value: i32,
) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)
}

/// Closes the ways out that namespaces and this version of Landlock leave open.
pub fn seccomp(guard: SocketGuard) -> Result<BpfProgram, BackendError> {
    let mut families = vec![libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let mut refused: BTreeMap<libc::c_long, Vec<SeccompRule>> = BTreeMap::new();
    let mut sockets = Vec::new();
    if guard != SocketGuard::Seccomp {
        families.push(libc::AF_UNIX);
    }
    if guard != SocketGuard::Landlock {
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            let is_unix = argument(0, SeccompCmpOp::Eq, libc::AF_UNIX)?;
            let is_kind = argument(1, SeccompCmpOp::MaskedEq(0xf), kind)?;
            sockets.push(SeccompRule::new(vec![is_unix, is_kind])?);
        }
        // One end of a datagram pair can be aimed at any socket's path.
        let of_type =
            |kind| SeccompRule::new(vec![argument(1, SeccompCmpOp::MaskedEq(0xf), kind)?]);
        refused.insert(
            libc::SYS_socketpair,
            vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?],
        );
    }
    let other_family = families.into_iter().map(|family| argument(0, SeccompCmpOp::Ne, family));
    sockets.push(SeccompRule::new(other_family.collect::<Result<_, _>>()?)?);
    refused.insert(libc::SYS_socket, sockets);
    for call in [
        libc::SYS_io_uring_setup,
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
        libc::SYS_mount_setattr,
    ] {
        refused.insert(call, Vec::new());
    }
    refusing(refused)
}

/// A filter that fails these calls with EPERM, and their x32 twins whatever the arguments.
pub fn refusing(
    mut refused: BTreeMap<libc::c_long, Vec<SeccompRule>>,
) -> Result<BpfProgram, BackendError> {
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
