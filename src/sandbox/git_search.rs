//! Finds the repositories in a workspace, often and cheaply: a folder is listed again only once it has changed.

use std::{
    collections::VecDeque,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    rc::Rc,
    time::{Duration, SystemTime},
};

use super::overlays::TIME_GRAIN;

/// The search runs before and after each command, so only this many folders, the nearest first, are looked at.
const MAX_FOLDERS: usize = 500;

/// When the file or its entry last changed. Unlike the time of modification, a command cannot set it.
pub fn change_time(path: &Path) -> Option<SystemTime> {
    let metadata = path.symlink_metadata().ok()?;
    let seconds = metadata.ctime().try_into().ok()?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::new(seconds, metadata.ctime_nsec() as u32))
}

#[derive(Default)]
struct Listing {
    /// None while a further change could go unnoticed.
    changed: Option<SystemTime>,
    folders: Vec<Rc<Path>>,
    repositories: Vec<PathBuf>,
}

impl Listing {
    fn read(folder: &Path, changed: Option<SystemTime>) -> Self {
        let changed = changed.filter(|time| time.elapsed().is_ok_and(|age| age > TIME_GRAIN));
        let mut listing = Self { changed, ..Self::default() };
        let mut signs_of_bare = 0;
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            if ["HEAD", "objects", "refs"].iter().any(|sign| name == *sign) {
                signs_of_bare += 1;
            }
            if name.eq_ignore_ascii_case(".git") {
                listing.repositories.push(entry.path());
            } else if name != "node_modules" && entry.file_type().is_ok_and(|it| it.is_dir()) {
                listing.folders.push(entry.path().into());
            }
        }
        if signs_of_bare == 3 {
            listing.repositories.push(folder.to_owned());
        }
        listing
    }
}

pub struct Found {
    /// Each `.git`, be it a folder, a file or a link, and each bare repository.
    pub repositories: Vec<PathBuf>,
    pub is_complete: bool,
}

#[derive(Default)]
pub struct Search {
    /// In the order of the last search, which the next mostly repeats.
    listings: Vec<(Rc<Path>, Listing)>,
    /// What was found once stays in view, however many folders come to lie before it.
    known: Vec<PathBuf>,
}

impl Search {
    pub fn run(&mut self, workspace: &Path) -> Found {
        let mut earlier = VecDeque::from(std::mem::take(&mut self.listings));
        let mut queue = VecDeque::from([Rc::<Path>::from(workspace)]);
        let mut is_complete = true;
        self.known.retain(|path| path.symlink_metadata().is_ok());
        while let Some(folder) = queue.pop_front() {
            let changed = change_time(&folder);
            let position = earlier.iter().position(|(it, _)| it.as_os_str() == folder.as_os_str());
            let listing = match position.and_then(|it| earlier.remove(it)) {
                Some((_, listing)) if changed.is_some() && listing.changed == changed => listing,
                _ => Listing::read(&folder, changed),
            };
            let room = MAX_FOLDERS.saturating_sub(self.listings.len() + queue.len() + 1);
            is_complete &= listing.folders.len() <= room;
            queue.extend(listing.folders.iter().take(room).cloned());
            self.known.extend(listing.repositories.iter().cloned());
            self.listings.push((folder, listing));
        }
        self.known.sort();
        self.known.dedup();
        Found { repositories: self.known.clone(), is_complete }
    }
}
