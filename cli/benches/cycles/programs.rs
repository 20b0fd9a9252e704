//! The programs, and their inputs. Each runs for some tens of millions of instructions.

use std::{fs, path::Path, process::Command};

use stepwind_emu::Launch;
use tempfile::TempDir;

use crate::{Result, samples::output};

/// The emulator has no AVX, and the C library must choose the same string functions on both.
const ENVIRONMENT: [&str; 4] = [
    "GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX,-AVX2,-AVX512F,-AVX512VL,-AVX_Fast_Unaligned_Load,-FMA",
    // Or the dynamic linker's functions would run both before `main` and in it.
    "LD_BIND_NOW=1",
    "PERL_HASH_SEED=1",
    "PYTHONHASHSEED=1",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Tuned,
    /// Whoever changes the model must not look at these first.
    HeldOut,
}

pub struct Subject {
    pub name: &'static str,
    pub group: Group,
    pub bottleneck: &'static str,
    command: &'static str,
}

const fn tuned(name: &'static str, bottleneck: &'static str, command: &'static str) -> Subject {
    Subject { name, group: Group::Tuned, bottleneck, command }
}

const fn held_out(name: &'static str, bottleneck: &'static str, command: &'static str) -> Subject {
    Subject { group: Group::HeldOut, ..tuned(name, bottleneck, command) }
}

pub const PROGRAMS: [Subject; 15] = [
    tuned("workload", "short calls", "./workload"),
    tuned("loops", "one to a loop", "./loops"),
    tuned("gzip", "hash chains", "/usr/bin/gzip -c words"),
    tuned(
        "perl",
        "indirect calls, hashes",
        concat!(
            "/usr/bin/perl -ne '$n{$_}++ for split; $c += () = /[aeiou]{2}/g; ",
            "END { print \"$_ $n{$_}\\n\" for sort keys %n }' words"
        ),
    ),
    tuned(
        "sqlite3",
        "much code",
        concat!(
            "/usr/bin/sqlite3 :memory: 'create table t(a, b); create index i on t(b); ",
            "with recursive c(x) as (select 1 union all select x + 1 from c limit 3000) ",
            "insert into t select x, x * 7919 % 1009 from c; ",
            "select b, count(*), sum(a) from t group by b order by 3 limit 5'"
        ),
    ),
    tuned(
        "sed",
        "regular expressions",
        r"/usr/bin/sed -E '400q; s/([a-m]+)e([a-z]*)/\2-\1/g' words",
    ),
    tuned("as", "parsing", "/usr/bin/as code.s -o /dev/null"),
    held_out("algorithms", "one to an algorithm", "./algorithms"),
    held_out("bzip2", "sorting, branches", "/usr/bin/bzip2 -c words"),
    held_out("xz", "hash chains, range coding", "/usr/bin/xz -T1 -2 -c words"),
    held_out(
        "sort",
        "comparisons",
        "/usr/bin/sort --parallel=1 -S 8M -k2 -k1,1f words words words",
    ),
    held_out(
        "mawk",
        "an interpreter, strings",
        concat!(
            "/usr/bin/mawk '{ for (i = 1; i <= NF; i++) { n[$i]++; s += sqrt(length($i)) } ",
            "print toupper($2), s / NR }' words words"
        ),
    ),
    held_out(
        "python3",
        "an interpreter, much code",
        concat!(
            "/usr/bin/python3 -S -c 'w = open(\"words\").read().split(); d = {}\n",
            "for x in w: d[x] = d.get(x, 0) + len(x.upper())\n",
            "print(sorted(d.items(), key=lambda p: -p[1])[:9])'"
        ),
    ),
    held_out(
        "luajit",
        "an interpreter, allocation",
        concat!(
            "/usr/bin/luajit -joff -e 't = {} for w in io.open(\"words\"):read(\"*a\"):gmatch(\"%a+\") ",
            "do t[#t + 1] = w:reverse() .. #t % 7 end table.sort(t)'"
        ),
    ),
    held_out("objdump", "tables, formatting", "/usr/bin/objdump -d /usr/bin/cat"),
];

impl Subject {
    pub fn launch(&self, folder: &Path) -> Result<Launch> {
        let words = shlex::split(self.command).ok_or("a quote is not closed")?;
        let mut launch = Launch::new(fs::canonicalize(folder.join(&words[0]))?, &words[1..]);
        launch.environment = ENVIRONMENT.map(Into::into).into();
        launch.folder = Some(folder.into());
        Ok(launch)
    }
}

/// A folder with the inputs, and the programs that are built here.
pub fn prepare() -> Result<TempDir> {
    let (folder, here) = (TempDir::new()?, concat!(env!("CARGO_MANIFEST_DIR"), "/benches/cycles"));
    let workload = concat!(env!("CARGO_MANIFEST_DIR"), "/../emu/fixtures/src/workload.c");
    let cc =
        |words: &[&str]| output(Command::new("cc").arg("-O2").args(words).current_dir(&folder));
    let mut next = numbers();
    fs::write(folder.path().join("main.c"), "long run(long); int main(void) { run(8000); }")?;
    cc(&["main.c", workload, "-o", "workload"])?;
    for name in ["loops", "algorithms"] {
        cc(&["-fno-math-errno", &format!("{here}/{name}.c"), "-o", name])?;
    }

    let letters = b"eeeeeeettttaaaaoooiiinnnsssrrhhllddcumfpgwybvk";
    let mut word = |_| (0..2 + next(8)).map(|_| char::from(letters[next(letters.len())])).collect();
    let vocabulary: Vec<String> = (0..4000).map(&mut word).collect();
    // A few words are common, as in prose.
    let mut line = |_| {
        let words = (0..4 + next(10))
            .map(|_| &*vocabulary[next(4000) * next(4000) * next(4000) / 16_000_000]);
        words.collect::<Vec<_>>().join(" ") + "\n"
    };
    fs::write(folder.path().join("words"), (0..2000).map(&mut line).collect::<String>())?;

    let code = cc(&["-S", "-o", "-", "-fno-ident", workload])?;
    let instructions = code.lines().filter(|line| !line.contains(['.', ':']));
    fs::write(
        folder.path().join("code.s"),
        instructions.map(|it| format!("{it}\n")).collect::<String>().repeat(50),
    )?;
    Ok(folder)
}

/// Numbers below a bound, the same on every run.
fn numbers() -> impl FnMut(usize) -> usize {
    let mut state = 1_u64;
    move |bound| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    }
}
