//! Comparing paths.

use std::path::Path;

/// Like `Path::starts_with`, but blind to letter case, as many volumes are. For lists of what is
/// forbidden, where matching too much is the safe mistake.
pub fn is_within(path: &Path, place: &Path) -> bool {
    let mut names = path.iter();
    place.iter().all(|expected| names.next().is_some_and(|it| it.eq_ignore_ascii_case(expected)))
}
