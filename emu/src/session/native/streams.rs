//! The command of a native run, and what it reads and prints.

use std::{
    ffi::OsStr,
    io::{self, PipeReader, Read, Seek, Write},
    os::unix::{ffi::OsStrExt, process::CommandExt},
    process::Command,
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use crate::{
    linux::{Output, Reason},
    model::Launch,
    session::error::Error,
    tracee::TraceError,
};

pub(super) struct Streams {
    output: Arc<Mutex<Output>>,
    readers: [JoinHandle<Result<(), Reason>>; 2],
}

impl Streams {
    pub(super) fn open(launch: &Launch) -> Result<(Self, Command), Error> {
        if !launch.preload.is_empty() {
            return Err(Error::NativePreload);
        }
        Ok(Self::connect(launch).map_err(TraceError::Start)?)
    }

    fn connect(launch: &Launch) -> io::Result<(Self, Command)> {
        let mut input = tempfile::tempfile()?;
        input.write_all(&launch.input)?;
        input.rewind()?;
        let (stdout, stderr) = (io::pipe()?, io::pipe()?);
        let mut command = Command::new(&launch.file);
        command.arg0(&launch.program).args(&launch.arguments).env_clear();
        for variable in &launch.environment {
            let mut parts =
                variable.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
            command.envs(parts.next().zip(parts.next()));
        }
        launch.folder.iter().for_each(|folder| _ = command.current_dir(folder));
        command.stdin(input).stdout(stdout.1).stderr(stderr.1);

        let output = Arc::new(Mutex::new(Output::new(launch.stdout.is_some())));
        let readers = [(stdout.0, true), (stderr.0, false)].map(|(pipe, is_standard_output)| {
            let output = output.clone();
            thread::spawn(move || drain(pipe, is_standard_output, &output))
        });
        Ok((Self { output, readers }, command))
    }

    /// Once the program is gone: what it has printed, and whether that was within the limit.
    pub(super) fn close(self) -> (Output, Result<(), Error>) {
        let ends = self.readers.map(|reader| reader.join().expect("a reader does not panic"));
        let output = Arc::into_inner(self.output).and_then(|output| output.into_inner().ok());
        let end = ends.into_iter().collect::<Result<(), _>>().map_err(Error::Refused);
        (output.expect("both readers have ended"), end)
    }
}

fn drain(
    mut pipe: PipeReader,
    is_standard_output: bool,
    output: &Mutex<Output>,
) -> Result<(), Reason> {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = pipe.read(&mut buffer) {
        output
            .lock()
            .expect("a reader does not panic")
            .write(is_standard_output, &buffer[..count])?;
    }
    Ok(())
}
