use std::hash::{DefaultHasher, Hasher};
use std::io::{BufRead, BufReader};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::{self as git, Repo};

const MAX_KEPT_BYTES: usize = 1024 * 1024;
/// The starts of the header lines that show a change other than to a file's lines.
const FILE_CHANGES: &[&str] = &["Binary ", "rename ", "new mode ", "new file ", "deleted "];

/// The difference between two commits.
#[derive(Default)]
pub struct Patch {
    /// Only the start of the patch, if it is long.
    pub text: String,
    /// How many lines were added or removed.
    pub lines: u64,
    /// More than whitespace differs.
    pub is_real: bool,
}

impl Patch {
    pub fn between(repo: &Repo, from: &str, to: &str) -> Result<Self> {
        let mut patch = Self::default();
        if from == to {
            return Ok(patch);
        }
        let mut git = git::spawn(repo.diff(from, to).args(["-p", "-M"]))?;
        let mut added = DefaultHasher::new();
        let mut removed = DefaultHasher::new();
        let mut in_hunk = false;
        let mut is_cut = false;
        for line in BufReader::new(git.stdout.take().context("git has no output")?).split(b'\n') {
            let line = line?;
            match line.first() {
                Some(b'@') => in_hunk = true,
                Some(sign @ (b'+' | b'-')) if in_hunk => {
                    patch.lines += 1;
                    let side = if *sign == b'+' { &mut added } else { &mut removed };
                    for byte in line[1..].iter().filter(|byte| !byte.is_ascii_whitespace()) {
                        side.write_u8(*byte);
                    }
                }
                Some(b'd') if line.starts_with(b"diff ") => in_hunk = false,
                _ => patch.is_real |= FILE_CHANGES.iter().any(|start| line.starts_with_str(start)),
            }
            is_cut |= patch.text.len() + line.len() > MAX_KEPT_BYTES;
            if !is_cut {
                patch.text.extend([&*line.to_str_lossy(), "\n"]);
            }
        }
        git::finish(git)?;
        if is_cut {
            patch.text += "[loopspec left out the rest]\n";
        }
        patch.is_real |= added.finish() != removed.finish();
        Ok(patch)
    }
}
