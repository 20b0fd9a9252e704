//! Standard output, standard error and the files that commands write.

use std::{
    fmt::Display,
    io::{self, BufWriter, ErrorKind, Write},
    path::Path,
};

use stepwind_emu::{
    output,
    render::{Page, Tone},
};

use crate::error::Error;

/// Prints text for programs, as it is.
pub fn print(text: &str) -> Result<(), Error> {
    write(io::stdout().lock(), text)
}

/// The same for text that may be too long to hold.
pub fn stream(text: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let mut stream = BufWriter::new(io::stdout().lock());
    outcome(text(&mut stream).and_then(|()| stream.flush()))
}

/// Prints text for people, in colour if standard output is a terminal and `NO_COLOR` is not set.
pub fn print_page(page: &Page) -> Result<(), Error> {
    write(anstream::stdout().lock(), &page.coloured())
}

/// Prints to standard error. If that fails there is nowhere left to say so.
pub fn complain(page: &Page) {
    let _ = write(anstream::stderr().lock(), &page.coloured());
}

/// Prints `error: ...` to standard error.
pub fn error(message: &dyn Display) {
    let (message, mut page) = (message.to_string(), Page::new());
    let (first, rest) = message.split_once('\n').unwrap_or((&message, ""));
    page.line(Tone::Bad.of("error: ").then(Tone::Plain, first));
    page.verbatim(rest);
    complain(&page);
}

/// Writes a file whole or not at all, in place of any that is there.
pub fn save(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    output::replace(path, contents.as_ref()).map_err(|cause| cannot("write", path, cause))
}

/// The error for a file that the system refuses.
pub fn cannot(verb: &str, path: &Path, cause: impl Display) -> Error {
    format!("cannot {verb} `{}`: {cause}", path.display()).into()
}

fn write(mut stream: impl Write, text: &str) -> Result<(), Error> {
    outcome(stream.write_all(text.as_bytes()).and_then(|()| stream.flush()))
}

fn outcome(written: io::Result<()>) -> Result<(), Error> {
    match written {
        // The reader has seen enough, as `head` does. The exit status still tells the result.
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(|cause| format!("cannot write the output: {cause}").into()),
    }
}
