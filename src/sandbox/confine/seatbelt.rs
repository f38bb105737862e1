//! macOS's Seatbelt, by way of `sandbox-exec`. It is untried there, so only the probe vouches for it.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

use super::{Backend, Description, Plan, backend::Confinement};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

const GAPS: [&str; 4] = [
    "it is untried: only a short trial at each start has seen it deny",
    "commands have no loopback, terminals or Unix sockets, even their own",
    "commands share your POSIX semaphores, and see the names and sizes of all files but secrets",
    "commands keep the files and sockets that were open when Wrench started",
];

/// In a profile, the last rule that matches wins.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
"#;

/// What any program reads on macOS, beyond the folders that a plan names.
const SYSTEM: &str = r#"(allow file-read* (literal "/") (subpath "/System") (subpath "/Library")
  (subpath "/private/etc") (subpath "/private/var/db") (subpath "/private/var/select"))
"#;

const DEVICES: &str = r#"(deny file-read-data file-write* (subpath "/dev"))
(allow file-read-data file-write-data (literal "/dev/null") (literal "/dev/zero")
  (literal "/dev/random") (literal "/dev/urandom") (subpath "/dev/fd"))
"#;

const NETWORK: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd"))
"#;

pub struct Seatbelt;

impl Backend for Seatbelt {
    fn describe(&self) -> Description {
        Description { means: "Seatbelt", gaps: GAPS.map(str::to_owned).into() }
    }

    fn confine(&self, plan: &Plan) -> io::Result<Confinement> {
        let wrapper = vec![PROGRAM.to_owned(), "-p".to_owned(), profile(plan)?, "--".to_owned()];
        Ok(Confinement { wrapper, ..Confinement::default() })
    }
}

fn profile(plan: &Plan) -> io::Result<String> {
    let mut text = BASE.to_owned();
    match &plan.readable {
        Some(readable) => {
            text += SYSTEM;
            text += &rules("allow file-read*", "subpath", readable)?;
        }
        None => text += "(allow file-read*)\n",
    }
    let writable = plan.writable.iter().chain([&plan.temp]);
    text += &rules("allow file-read* file-write*", "subpath", writable)?;
    text += DEVICES;
    text += &rules("deny file-write*", "subpath", &plan.protected)?;
    // A plugin's own folder may lie within a protected one.
    let is_inner = |root: &&PathBuf| plan.protected.iter().any(|place| root.starts_with(place));
    text += &rules("allow file-write*", "subpath", plan.writable.iter().filter(is_inner))?;
    text += &rules("deny file-read* file-write*", "subpath", &plan.hidden)?;
    // Renaming a folder would carry what is in it away from its rule.
    let guarded = plan.protected.iter().chain(&plan.hidden);
    let folders: BTreeSet<&Path> = guarded.flat_map(|path| path.ancestors().skip(1)).collect();
    text += &rules("deny file-write-unlink", "literal", folders)?;
    if plan.network {
        text += NETWORK;
    }
    Ok(text)
}

/// One rule for each path: a rule with no filter would apply to every file.
fn rules(
    action: &str,
    filter: &str,
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
) -> io::Result<String> {
    let rule = |path: &Path| Ok(format!("({action} ({filter} {}))\n", quote(path)?));
    paths.into_iter().map(|path| rule(path.as_ref())).collect()
}

fn quote(path: &Path) -> io::Result<String> {
    let Some(text) = path.to_str().filter(|text| !text.contains(char::is_control)) else {
        return Err(io::Error::other(format!(
            "Seatbelt cannot be told of {path:?}; rename it to plain text"
        )));
    };
    Ok(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))
}

#[cfg(test)]
mod tests {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    use super::{super::probe, *};

    fn plan(workspace: impl Into<PathBuf>) -> Plan {
        let workspace = workspace.into();
        Plan {
            protected: vec![workspace.join(".git/hooks")],
            hidden: vec![workspace.join(".env")],
            writable: vec![workspace],
            temp: "/t".into(),
            ..Plan::default()
        }
    }

    #[test]
    fn denials_come_after_what_they_take_back() {
        let text = profile(&plan("/w")).unwrap();
        let in_order = [
            "(deny default)",
            "(allow file-read*)",
            r#"(allow file-read* file-write* (subpath "/w"))"#,
            r#"(allow file-read* file-write* (subpath "/t"))"#,
            r#"(deny file-write* (subpath "/w/.git/hooks"))"#,
            r#"(deny file-read* file-write* (subpath "/w/.env"))"#,
            r#"(deny file-write-unlink (literal "/w/.git"))"#,
        ];
        assert!(in_order.map(|rule| text.find(rule).expect(rule)).is_sorted(), "{text}");
        assert!(!text.contains("network"));
        assert!(profile(&Plan { network: true, ..plan("/w") }).unwrap().contains("(remote ip)"));
    }

    #[test]
    fn an_empty_list_of_paths_grants_nothing() {
        let bare = Plan { readable: Some(Vec::new()), temp: "/t".into(), ..Plan::default() };
        let temp = "(allow file-read* file-write* (subpath \"/t\"))\n";
        assert_eq!(profile(&bare).unwrap(), [BASE, SYSTEM, temp, DEVICES].concat());
    }

    #[test]
    fn a_path_cannot_end_its_quotes() {
        let text = profile(&plan(r#"/é\"))(allow default);"#)).unwrap();
        assert!(text.contains(r#"(subpath "/é\\\"))(allow default);"))"#), "{text}");
        assert!(profile(&plan("/a\nb")).is_err());
        assert!(profile(&plan(OsStr::from_bytes(b"/\xff"))).is_err());
    }

    #[test]
    #[cfg(not(target_os = "macos"))]
    fn it_does_not_count_where_it_cannot_run() {
        assert!(probe::run(&Seatbelt).is_err());
    }
}
