//! The paths of a tree, held in memory, and the search of them by any part.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    path::Path,
    sync::{Mutex, PoisonError},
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
    is_name_unmatched: bool,
    index: usize,
}

fn depth(path: &str) -> usize {
    path.trim_end_matches('/').matches('/').count()
}

fn last_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

fn starts_with_ignoring_case(text: &str, start: &str) -> bool {
    text.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start))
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
        let pattern =
            Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        let wanted_name = query.rsplit(['/', ' ']).next().unwrap_or(query);
        let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
        let mut characters = Vec::new();
        let mut ranks = Vec::new();
        for (index, path) in self.paths.iter().enumerate() {
            if index % 1024 == 0 && cancel.is_cancelled() {
                break;
            }
            if let Some(score) = pattern.score(Utf32Str::new(path, &mut characters), &mut matcher) {
                let is_name_unmatched = !starts_with_ignoring_case(last_name(path), wanted_name);
                ranks.push(Reverse(Rank { score: Reverse(score), is_name_unmatched, index }));
            }
        }
        // Few are wanted, so a heap spares the sorting of the rest.
        let mut ranks = BinaryHeap::from(ranks);
        std::iter::from_fn(move || ranks.pop()).map(|Reverse(rank)| &*self.paths[rank.index])
    }
}
