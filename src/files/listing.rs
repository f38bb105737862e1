//! The paths of a tree, held in memory, and the search of them by any part.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    path::Path,
    sync::{Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use ignore::WalkState;
use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};
use tokio_util::sync::CancellationToken;

use super::walk::Tree;

/// Past this, no further folder is entered.
const MAX_PATHS: usize = 500_000;
const LEAST_PATHS_PER_THREAD: usize = 20_000;

pub struct Listing {
    /// Relative to the root, with a slash after a folder. The shallowest come first.
    paths: Vec<Box<str>>,
    pub finished: Instant,
    pub took: Duration,
}

/// The smaller is the better match.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    score: Reverse<u32>,
    name: NameMatch,
    index: usize,
}

/// How the end of a query fits the last name of a path.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum NameMatch {
    /// All of it, or all but its extension.
    Whole,
    Start,
    Other,
}

impl NameMatch {
    fn of(path: &str, wanted: &str) -> Self {
        let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or(path);
        match name.split_at_checked(wanted.len()) {
            Some((start, rest)) if !wanted.is_empty() && start.eq_ignore_ascii_case(wanted) => {
                if rest.is_empty() || rest.starts_with('.') {
                    Self::Whole
                } else {
                    Self::Start
                }
            }
            _ => Self::Other,
        }
    }
}

fn depth(path: &str) -> usize {
    path.trim_end_matches('/').matches('/').count()
}

impl Listing {
    pub fn of(tree: &Tree, cancel: &CancellationToken) -> Self {
        let started = Instant::now();
        let paths: Mutex<Vec<Box<str>>> = Mutex::default();
        tree.walk(|| {
            |path: &Path, is_folder| {
                let relative = path.strip_prefix(tree.root).ok().and_then(Path::to_str);
                let Some(relative) = relative.filter(|it| !it.is_empty()) else {
                    return WalkState::Continue;
                };
                let entry = [relative, if is_folder { "/" } else { "" }].concat();
                let mut paths = paths.lock().unwrap_or_else(PoisonError::into_inner);
                paths.push(entry.into());
                match paths.len() {
                    _ if cancel.is_cancelled() => WalkState::Quit,
                    MAX_PATHS.. => WalkState::Skip,
                    _ => WalkState::Continue,
                }
            }
        });
        let mut paths = paths.into_inner().unwrap_or_else(PoisonError::into_inner);
        paths.sort_unstable();
        paths.sort_by_cached_key(|path| (depth(path), path.starts_with('.')));
        Self { paths, finished: Instant::now(), took: started.elapsed() }
    }

    /// What is directly in the root.
    pub fn top(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(|path| &**path).take_while(|path| depth(path) == 0)
    }

    /// The paths that have the letters of each word of `query` in order, best first.
    pub fn matching(&self, query: &str, cancel: &CancellationToken) -> impl Iterator<Item = &str> {
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let share = self.paths.len().div_ceil(threads).max(LEAST_PATHS_PER_THREAD);
        let ranks = thread::scope(|scope| {
            let rank_share = |start| self.rank(query, start, share, cancel);
            let others: Vec<_> = (share..self.paths.len())
                .step_by(share)
                .map(|start| scope.spawn(move || rank_share(start)))
                .collect();
            let mut ranks = rank_share(0);
            ranks.extend(others.into_iter().flat_map(|other| other.join().unwrap_or_default()));
            ranks
        });
        // Few are wanted, so a heap spares the sorting of the rest.
        let mut ranks = BinaryHeap::from(ranks);
        std::iter::from_fn(move || ranks.pop()).map(|Reverse(rank)| &*self.paths[rank.index])
    }

    fn rank(
        &self,
        query: &str,
        start: usize,
        count: usize,
        cancel: &CancellationToken,
    ) -> Vec<Reverse<Rank>> {
        let pattern =
            Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        let wanted_name = query.rsplit(['/', ' ']).next().unwrap_or(query);
        let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
        let mut characters = Vec::new();
        let mut ranks = Vec::new();
        for (index, path) in self.paths.iter().enumerate().skip(start).take(count) {
            if index % 1024 == 0 && cancel.is_cancelled() {
                break;
            }
            if let Some(score) = pattern.score(Utf32Str::new(path, &mut characters), &mut matcher) {
                let name = NameMatch::of(path, wanted_name);
                ranks.push(Reverse(Rank { score: Reverse(score), name, index }));
            }
        }
        ranks
    }
}
