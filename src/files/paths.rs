//! Comparing paths.

use std::{ffi::OsStr, path::Path};

use unicode_normalization::UnicodeNormalization;

/// Like `Path::starts_with`, but blind to letter case and to how accents are encoded, as many volumes are. For lists
/// of what is forbidden, where matching too much is the safe mistake.
pub fn is_within(path: &Path, place: &Path) -> bool {
    let mut names = path.iter();
    place.iter().all(|expected| names.next().is_some_and(|it| is_same_name(it, expected)))
}

fn is_same_name(one: &OsStr, other: &OsStr) -> bool {
    if one.is_ascii() && other.is_ascii() {
        return one.eq_ignore_ascii_case(other);
    }
    let fold = |name: &OsStr| -> String {
        let name = name.to_string_lossy();
        name.nfd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
    };
    fold(one) == fold(other)
}
