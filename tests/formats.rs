//! What users stored opens in every later release. The fixtures are never rewritten.
