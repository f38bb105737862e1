//! The one error type. Its kind is the stable prefix that plugins and models see.

use std::{fmt, io, path::Path};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Denied,
    NotFound,
    Exists,
    Timeout,
    Invalid,
    Conflict,
    Limit,
    Cancelled,
    Gone,
    Failed,
    /// Raised by a plugin in its own words, with no prefix.
    Raised,
}

const PREFIXES: [(Kind, &str); 10] = [
    (Kind::Denied, "denied: "),
    (Kind::NotFound, "not_found: "),
    (Kind::Exists, "exists: "),
    (Kind::Timeout, "timeout: "),
    (Kind::Invalid, "invalid: "),
    (Kind::Conflict, "conflict: "),
    (Kind::Limit, "limit: "),
    (Kind::Cancelled, "cancelled: "),
    (Kind::Gone, "gone: "),
    (Kind::Failed, "failed: "),
];

impl Kind {
    /// Its prefix, without the colon.
    pub fn name(self) -> &'static str {
        PREFIXES
            .iter()
            .find(|(kind, _)| *kind == self)
            .map_or("failed", |(_, it)| it.trim_end_matches(": "))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    /// A file, or `file:line`.
    pub place: Option<String>,
    /// The key of a table that is at fault, for whoever can find its line.
    pub key: Option<Box<str>>,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), place: None, key: None }
    }

    /// The error that `text` spells, if it starts with the prefix of a kind.
    pub fn from_prefixed(text: &str) -> Option<Self> {
        PREFIXES
            .iter()
            .find_map(|(kind, prefix)| Some(Self::new(*kind, text.strip_prefix(prefix)?)))
    }

    pub fn io(path: &Path, cause: impl Into<io::Error>) -> Self {
        let cause = cause.into();
        let path = path.display();
        match cause.kind() {
            io::ErrorKind::NotFound => error!(NotFound, "{path} does not exist"),
            io::ErrorKind::AlreadyExists => error!(Exists, "{path} already exists"),
            io::ErrorKind::PermissionDenied => error!(Denied, "{path}: {cause}"),
            _ => error!(Failed, "{path}: {cause}"),
        }
    }

    /// Sets the place, unless a nearer one is known.
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.place.get_or_insert_with(|| place.to_string());
        self
    }

    pub fn within(mut self, subject: impl fmt::Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// The form for code that tests the prefix, which a place would hide.
    pub fn prefixed(&self) -> String {
        let place = self.place.as_ref().map_or(String::new(), |place| format!("{place}: "));
        format!("{}{place}{}", self.prefix(), self.message)
    }

    /// For people, who need no prefix.
    pub fn plain(&self) -> String {
        Self { kind: Kind::Raised, ..self.clone() }.to_string()
    }

    fn prefix(&self) -> &'static str {
        PREFIXES.iter().find(|(kind, _)| *kind == self.kind).map_or("", |(_, prefix)| prefix)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(out, "{place}: ")?;
        }
        write!(out, "{}{}", self.prefix(), self.message)
    }
}

impl std::error::Error for Error {}

macro_rules! error {
    ($kind:ident, $($format:tt)+) => {
        $crate::kernel::Error::new($crate::kernel::Kind::$kind, format!($($format)+))
    };
}

macro_rules! bail {
    ($($arguments:tt)+) => {
        return Err($crate::kernel::error!($($arguments)+).into())
    };
}

pub(crate) use {bail, error};
