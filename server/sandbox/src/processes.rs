//! The processes that this one can see.

use std::fs;

pub struct Process {
    pub id: u32,
    pub parent: u32,
    pub group: u32,
}

pub fn all() -> impl Iterator<Item = Process> {
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The name before the last `)` may hold anything. The state, the parent and the group follow it.
        let mut fields = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?.split(' ').skip(2);
        Some(Process { id, parent: fields.next()?.parse().ok()?, group: fields.next()?.parse().ok()? })
    })
}
