//! The test runner's own Rust, Python or Node, for an ordinary user who cannot enter the runner's home.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use super::{Run, SYSTEM_PATH, World};

/// Large, and not needed to run the tool.
const SKIPPED: [&str; 2] = ["site-packages", "test"];

pub struct Toolchain {
    /// It holds `bin` and `lib`.
    prefix: PathBuf,
    /// Outside every world, whose files change owner. These are hard links.
    _copy: Option<TempDir>,
}

impl Toolchain {
    /// `line` prints the folder that it is installed in.
    pub fn find(line: &str) -> Self {
        let printed = Run::of(Command::new("sh").args(["-ec", line]).output().unwrap()).ok();
        let prefix = Path::new(printed.trim()).canonicalize().unwrap();
        let is_open = |folder: &Path| folder.metadata().unwrap().permissions().mode() & 0o001 != 0;
        if !rustix::process::geteuid().is_root() || prefix.ancestors().all(is_open) {
            return Self { prefix, _copy: None };
        }
        let copy = tempfile::tempdir().unwrap();
        fs::set_permissions(&copy, Permissions::from_mode(0o755)).unwrap();
        for part in ["bin", "lib"] {
            link_tree(&prefix.join(part), &copy.path().join(part));
        }
        Self { prefix: copy.path().to_owned(), _copy: Some(copy) }
    }

    pub fn offer(&self, world: &mut World) {
        let prefix = self.prefix.display();
        world.set("PATH", &format!("{prefix}/bin:{SYSTEM_PATH}"));
        // A program may name its libraries by the path that it was installed at.
        world.set("LD_LIBRARY_PATH", &format!("{prefix}/lib"));
    }
}

fn link_tree(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    fs::set_permissions(to, Permissions::from_mode(0o755)).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let source = entry.path();
        let target = to.join(entry.file_name());
        if SKIPPED.iter().any(|name| source.ends_with(name)) {
            continue;
        }
        if let Ok(destination) = source.read_link() {
            symlink(destination, target).unwrap();
        } else if source.is_dir() {
            link_tree(&source, &target);
        } else if fs::hard_link(&source, &target).is_err() {
            fs::copy(source, target).unwrap();
        }
    }
}
