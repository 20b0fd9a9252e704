//! Scenario files, from their text to a report.

mod schemas;
