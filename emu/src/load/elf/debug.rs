//! What a file has for debuggers, in itself or in a file apart.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use goblin::elf::Sym;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, read::elf::ElfFile64};

use crate::load::{LoadError, MAX_FILE_SIZE, image::Image};

type File<'a> = ElfFile64<'a, LittleEndian>;

const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// Adds `.debug_frame`, compressed or not, if the file has one.
pub(super) fn add_frame_table(bytes: &[u8], image: &mut Image) -> Result<(), LoadError> {
    let damaged = |error| LoadError::Malformed(format!("section `.debug_frame`: {error}"));
    let file = File::parse(bytes).map_err(damaged)?;
    let Some(section) = file.section_by_name(".debug_frame") else { return Ok(()) };
    let data = section.compressed_data().map_err(damaged)?;
    let (size, limit) = (data.uncompressed_size, MAX_FILE_SIZE);
    if size > limit {
        return Err(LoadError::TooLarge { what: "`.debug_frame`", size, limit });
    }
    image.add_section(".debug_frame", 0, &data.decompress().map_err(damaged)?)
}

/// The separate debug file of the file at `path`, from where gdb looks for it. One whose build id
/// or checksum is not the right one belongs to another build, and is passed over.
pub(super) fn find(
    bytes: &[u8],
    path: &Path,
    read: &dyn Fn(&Path) -> Option<Vec<u8>>,
) -> Option<Vec<u8>> {
    let file = File::parse(bytes).ok()?;
    let by_id = || {
        let id = file.build_id().ok()??;
        let digits: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
        let (first, rest) = digits.split_at_checked(2)?;
        let found = read(format!("{DEBUG_FOLDER}/.build-id/{first}/{rest}.debug").as_ref())?;
        (File::parse(&*found).ok()?.build_id() == Ok(Some(id))).then_some(found)
    };
    let by_link = || {
        let (name, checksum) = file.gnu_debuglink().ok()??;
        let (name, folder) = (Path::new(OsStr::from_bytes(name)).file_name()?, path.parent()?);
        let global = Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").ok()?);
        let folders: [PathBuf; 3] = [folder.into(), folder.join(".debug"), global];
        let mut found = folders.iter().filter_map(|folder| read(&folder.join(name)));
        found.find(|bytes| crc32fast::hash(bytes) == checksum)
    };
    by_id().or_else(by_link)
}

/// The entries of a debug file's symbol table. Its other tables are hollow, which goblin rejects.
pub(super) fn symbols(bytes: &[u8]) -> Vec<(Sym, &str)> {
    let Ok(file) = File::parse(bytes) else { return Vec::new() };
    let convert = |symbol: object::read::elf::ElfSymbol64<'_, '_, LittleEndian>| {
        let raw = symbol.elf_symbol();
        Sym {
            st_info: raw.st_info.0,
            st_shndx: symbol.section_index().map_or(0, |index| index.0),
            st_value: symbol.address(),
            st_size: symbol.size(),
            ..Sym::default()
        }
    };
    file.symbols().map(|symbol| (convert(symbol), symbol.name().unwrap_or_default())).collect()
}
