//! Reading and writing.

use super::{O_APPEND, O_NONBLOCK, Open};
use crate::linux::{
    Awaited,
    guest::Call,
    reply::*,
    threads::Wait,
    tree::{Device, Kind, Node},
};

const IOV_MAX: u64 = 1024;
/// The most that one call moves, as on Linux.
const MAX_TRANSFER: u64 = 0x7fff_f000;
/// The most that is copied at a time.
const PIECE: u64 = 1 << 20;
const MAX_FILE_SIZE: u64 = 1 << 44;

/// The address and the length of each of a call's buffers.
pub(in crate::linux) type Buffers = Vec<[u64; 2]>;

/// The next stretch of `buffers` once `done` bytes have been moved.
fn next_piece(buffers: &Buffers, mut done: u64) -> Option<[u64; 2]> {
    let left = MAX_TRANSFER - done;
    buffers.iter().find_map(|&[address, length]| {
        let rest = length.checked_sub(done).filter(|&rest| rest > 0 && left > 0);
        let piece = rest.map(|rest| [address.wrapping_add(done), rest.min(PIECE).min(left)]);
        done = done.saturating_sub(length);
        piece
    })
}

fn is_seekable(node: &Node) -> bool {
    !matches!(node.kind, Kind::Pipe(_) | Kind::Output(_))
}

impl Call<'_> {
    pub fn vector(&self, address: u64, count: u64) -> Reply<Buffers> {
        require(count <= IOV_MAX, EINVAL)?;
        let buffer = |index: u64| self.words(address.wrapping_add(16 * index));
        let buffers: Buffers = (0..count).map(buffer).collect::<Reply<_>>()?;
        require(buffers.iter().all(|buffer| buffer[1] as i64 >= 0), EINVAL).and(Ok(buffers))
    }

    fn start(open: &Open, offset: Option<u64>) -> Reply {
        require(offset.is_none() || is_seekable(&open.node), ESPIPE)?;
        require(offset.unwrap_or(0) as i64 >= 0, EINVAL)?;
        Ok(offset.unwrap_or(open.position.get()))
    }

    fn block(open: &Open, what: String, done: u64) -> Reply {
        require(!open.has(O_NONBLOCK), EAGAIN)?;
        let mut wait = Wait::new(Awaited::Descriptors(what), None);
        wait.done = done;
        Err(Break::Wait(wait))
    }

    /// With no `offset`, it reads at the file's position and moves that on.
    pub fn read(&mut self, descriptor: u64, buffers: Buffers, offset: Option<u64>) -> Reply {
        let open = self.opened(descriptor)?;
        let (start, mut done) = (Self::start(&open, offset)?, 0);
        require(open.can_read(), EBADF)?;
        while let Some([address, length]) = next_piece(&buffers, done) {
            let room = self.room(address, length);
            let bytes =
                require(room > 0, EFAULT).and_then(|_| self.take(&open.node, start + done, room));
            let bytes = match bytes {
                Err(Break::Errno(_)) if done > 0 => break,
                Err(error) if error.is(&EAGAIN) => {
                    let path = open.node.path();
                    let what =
                        format!("to read descriptor {} ({})", descriptor as u32, path.display());
                    return Self::block(&open, what, 0);
                }
                bytes => bytes?,
            };
            self.put(address, &bytes)?;
            done += bytes.len() as u64;
            if (bytes.len() as u64) < length {
                break;
            }
        }
        if offset.is_none() && matches!(open.node.kind, Kind::File(_)) {
            open.position.set(start + done);
        }
        Ok(done)
    }

    /// Up to `most` bytes. `EAGAIN` if there are none yet.
    fn take(&mut self, node: &Node, offset: u64, most: u64) -> Reply<Vec<u8>> {
        match &node.kind {
            Kind::File(contents) => {
                let mut bytes = vec![0; node.size().saturating_sub(offset).min(most) as usize];
                contents.read(offset, &mut bytes)?;
                Ok(bytes)
            }
            Kind::Device(Device::Null) => Ok(Vec::new()),
            Kind::Device(Device::Random) => Ok(self.kernel.random.bytes(most as usize)),
            Kind::Device(_) => Ok(vec![0; most as usize]),
            Kind::Pipe(pipe) => pipe.take(most as usize),
            Kind::Counter(counter) => counter.take(most as usize),
            Kind::Folder(_) | Kind::Descriptors => Err(EISDIR),
            _ => Err(EINVAL),
        }
    }

    pub fn write(&mut self, descriptor: u64, buffers: Buffers, offset: Option<u64>) -> Reply {
        let open = self.opened(descriptor)?;
        let start = Self::start(&open, offset)?;
        require(open.can_write(), EBADF)?;
        let start = if open.has(O_APPEND) { open.node.size() } else { start };
        let mut done = self.resumed.as_ref().map_or(0, |wait| wait.done);
        while let Some([address, length]) = next_piece(&buffers, done) {
            let bytes = self.bytes(address, length as usize);
            match bytes.and_then(|bytes| self.give(&open.node, start + done, &bytes)) {
                Ok(count) => done += count,
                Err(error) if error.is(&EAGAIN) && (done == 0 || !open.has(O_NONBLOCK)) => {
                    let path = open.node.path();
                    let what =
                        format!("to write descriptor {} ({})", descriptor as u32, path.display());
                    return Self::block(&open, what, done);
                }
                Err(Break::Errno(_)) if done > 0 => break,
                Err(error) => return Err(error),
            }
        }
        if offset.is_none() && matches!(open.node.kind, Kind::File(_)) && done > 0 {
            open.position.set(start + done);
        }
        Ok(done)
    }

    /// Returns how many of the bytes were taken. `EAGAIN` if none can be yet.
    fn give(&mut self, node: &Node, offset: u64, bytes: &[u8]) -> Reply {
        let length = bytes.len() as u64;
        match &node.kind {
            Kind::File(contents) => {
                require(offset + length <= MAX_FILE_SIZE, EFBIG)?;
                contents.write(offset, bytes)?;
                node.change(|node| node.size = node.size.max(offset + length));
                self.touch(node);
                let mut logs = self.kernel.files.code_logs.iter_mut();
                if let Some((_, log)) = logs.find(|log| std::ptr::eq(&*log.0, node)) {
                    log.append(bytes, self.stepper.now());
                }
                Ok(length)
            }
            Kind::Output(is_standard_output) => {
                self.kernel.files.output.write(*is_standard_output, bytes)?;
                Ok(bytes.len() as u64)
            }
            Kind::Device(Device::Full) => Err(ENOSPC),
            Kind::Device(_) => Ok(length),
            Kind::Pipe(pipe) if pipe.is_broken() => Err(self.broken_pipe()),
            Kind::Pipe(pipe) => pipe.give(bytes),
            Kind::Counter(counter) => counter.give(bytes),
            _ => Err(EINVAL),
        }
    }

    pub fn lseek(&mut self, descriptor: u64, offset: u64, whence: u64) -> Reply {
        const SEEK_DATA: u32 = 3;
        const SEEK_HOLE: u32 = 4;
        let open = self.opened(descriptor)?;
        require(is_seekable(&open.node), ESPIPE)?;
        let size = open.node.size();
        let position = match whence as u32 {
            0 => offset,
            1 => open.position.get().wrapping_add(offset),
            2 => size.wrapping_add(offset),
            SEEK_DATA | SEEK_HOLE if offset >= size => return Err(ENXIO),
            SEEK_DATA => offset,
            SEEK_HOLE => size,
            _ => return Err(EINVAL),
        };
        require(position <= MAX_FILE_SIZE, EINVAL)?;
        open.position.set(position);
        Ok(position)
    }

    pub(super) fn resize(&self, node: &Node, size: u64) -> Reply {
        require(!node.is_folder(), EISDIR)?;
        let (Kind::File(contents), 0..) = (&node.kind, size as i64) else { return Err(EINVAL) };
        require(size <= MAX_FILE_SIZE, EFBIG)?;
        contents.truncate(size.min(node.size()));
        node.change(|node| node.size = size);
        self.touch(node);
        Ok(0)
    }

    pub fn truncate(&mut self, path: u64, size: u64) -> Reply {
        self.resize(&*self.kernel.files.find(&self.path(path)?)?, size)
    }

    pub fn ftruncate(&mut self, descriptor: u64, size: u64) -> Reply {
        let open = self.opened(descriptor)?;
        require(open.can_write(), EINVAL)?;
        self.resize(&open.node, size)
    }

    pub fn fallocate(&mut self, descriptor: u64, mode: u64, offset: u64, length: u64) -> Reply {
        const FALLOC_FL_KEEP_SIZE: u32 = 1;
        let open = self.opened(descriptor)?;
        require(offset as i64 >= 0 && length as i64 > 0, EINVAL)?;
        require(open.can_write(), EBADF)?;
        match mode as u32 {
            0 => self.resize(&open.node, open.node.size().max(offset + length)),
            FALLOC_FL_KEEP_SIZE => Ok(0),
            _ => Err(EOPNOTSUPP),
        }
    }

    pub fn fsync(&self, descriptor: u64) -> Reply {
        require(
            matches!(self.opened(descriptor)?.node.kind, Kind::File(_) | Kind::Folder(_)),
            EINVAL,
        )
    }
}
