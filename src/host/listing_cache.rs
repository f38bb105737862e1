//! Keeps the listing of the workspace between a plugin's calls. Only a call ever renews it.

use std::{
    cell::{Cell, RefCell},
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use tokio::{sync::Notify, task::spawn_local, time::timeout};

use crate::{
    files::{Listing, Tree},
    kernel::{Result, error, off_thread},
};

const MAX_AGE: Duration = Duration::from_secs(3);
/// A listing lasts this many times as long as it took to make, so that of a small tree is always new.
const AGE_PER_WALK: u32 = 10;
/// A walk that is quicker than this is waited for.
const QUICK_WALK: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct ListingCache(RefCell<Option<Rc<Entry>>>);

struct Entry {
    root: PathBuf,
    hidden: Vec<PathBuf>,
    listing: RefCell<Option<Arc<Listing>>>,
    is_walking: Cell<bool>,
    walked: Notify,
}

impl ListingCache {
    pub(super) async fn get(&self, root: &Path, hidden: Vec<PathBuf>) -> Result<Arc<Listing>> {
        let entry = self.entry(root, hidden);
        let kept = entry.listing.borrow().clone();
        match kept {
            None => entry.start_walk().await,
            Some(kept) if kept.finished.elapsed() > MAX_AGE.min(kept.took * AGE_PER_WALK) => {
                let walked = entry.start_walk();
                if kept.took < QUICK_WALK {
                    timeout(QUICK_WALK, walked).await.ok();
                }
            }
            Some(_) => {}
        }
        let listing = entry.listing.borrow().clone();
        listing.ok_or_else(|| error!(Failed, "{} could not be listed", root.display()))
    }

    /// What was listed under other rights is not used.
    fn entry(&self, root: &Path, hidden: Vec<PathBuf>) -> Rc<Entry> {
        let mut slot = self.0.borrow_mut();
        slot.take_if(|entry| entry.root != root || entry.hidden != hidden);
        let new = || Entry {
            root: root.to_owned(),
            hidden,
            listing: RefCell::default(),
            is_walking: Cell::default(),
            walked: Notify::new(),
        };
        slot.get_or_insert_with(|| Rc::new(new())).clone()
    }
}

impl Entry {
    /// Returns the end of the walk. It goes on if nobody waits, since each key cancels the last one's query.
    fn start_walk(self: &Rc<Self>) -> impl Future<Output = ()> {
        if !self.is_walking.replace(true) {
            spawn_local(self.clone().walk());
        }
        self.walked.notified()
    }

    async fn walk(self: Rc<Self>) {
        let root = self.root.clone();
        let hidden = self.hidden.clone();
        let listing = off_thread(move |cancel| {
            let tree = Tree { root: &root, workspace: &root, hidden: &hidden, with_ignored: false };
            Ok(Listing::of(&tree, cancel))
        });
        if let Ok(listing) = listing.await {
            self.listing.replace(Some(Arc::new(listing)));
        }
        self.is_walking.set(false);
        self.walked.notify_waiters();
    }
}
