//! Rough handling, seeded and bounded. `WRENCH_ABUSE=full` runs each at full length; see docs/performance.md.

mod crashes;
mod limits;
mod load;
mod servers;
