//! The report for programs.

use std::io::{self, Read, Write};

use serde::de::Error as _;

use crate::model::Report;

/// The report as indented JSON.
pub fn json(report: &Report) -> String {
    serde_json::to_string_pretty(report).expect("a report has only string keys") + "\n"
}

/// Writes what [`json`] gives, without ever holding it all.
pub fn write_json(report: &Report, mut writer: impl Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut writer, report)?;
    writeln!(writer)
}

/// Reads back what [`json`] wrote, and refuses any other version of the format.
pub fn read_json(reader: impl Read) -> serde_json::Result<Report> {
    let refuse = |why: String| serde_json::Error::custom(format!("not a Stepwind report: {why}"));
    let report: Report = serde_json::from_reader(reader)
        .map_err(|error| if error.is_io() { error } else { refuse(error.to_string()) })?;
    match report.version {
        Report::VERSION => Ok(report),
        other => Err(refuse(format!("its version is {other}, not {}", Report::VERSION))),
    }
}
